"""What `--model-arg` and `--judge-arg` take for a transformers model."""

from roomread.models.argument_types import Arguments, Boolean, PositiveInt, String

#: The arguments that still apply to a model that is in memory already.
IN_MEMORY_ARGUMENTS = ("processor", "trust_remote_code", "frames_as", "batch_size", "clips_at_once")


class TransformersArguments(Arguments):
    #: `auto`, `split` for all GPUs, or one device.
    device: String = "auto"
    dtype: String = "auto"
    revision: String | None = None
    trust_remote_code: Boolean = False
    attn_implementation: String | None = None
    #: Where the processor comes from, for a checkpoint without one.
    processor: String | None = None
    #: An adapter's base model, in place of the one that it names.
    base: String | None = None
    #: Which of a folder's weights to load: a model or an adapter, then any files to load on top, with commas.
    weights: String | None = None
    #: `video` or `images`. By default, video wherever the chat template takes it.
    frames_as: String = "auto"
    #: The most questions, and the most clips, that are answered together. By default, they go by the device.
    batch_size: PositiveInt | None = None
    clips_at_once: PositiveInt | None = None
    #: Whether vision features are kept on disk. A run on a user's own clips turns it off by default.
    keep_features: Boolean = True
    #: Whether transformers may fetch kernels from the Hub.
    use_kernels: Boolean = False
    #: Quantises the language model's weights with bitsandbytes.
    load_in_4bit: Boolean = False
    load_in_8bit: Boolean = False
