"""Models of the sizes that users run, with random weights. Time and memory do not depend on the weights' values."""

from pathlib import Path
from typing import Any

import torch
import transformers as tf
from tokenizers import ByteLevelBPETokenizer

MODELS = ("Qwen2.5-VL-7B", "Qwen3-VL-8B", "Qwen3.5-9B", "Qwen2.5-Omni-7B")
_END = "<|im_end|>"
_ROLES = {
    **{kind: f"<|{kind}_pad|>" for kind in ("image", "video", "audio")},
    **{f"{kind}_bos": f"<|{kind}_start|>" for kind in ("vision", "audio")},
    **{f"{kind}_eos": f"<|{kind}_end|>" for kind in ("vision", "audio")},
}
_TEXT_2_5 = {
    "vocab_size": 152064,
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]},
}
_TEXT_3 = {
    "vocab_size": 151936,
    "hidden_size": 4096,
    "intermediate_size": 12288,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "rope_parameters": {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20]},
}
_TEXT_3_5 = {
    **_TEXT_3,
    "vocab_size": 248320,
    "num_hidden_layers": 32,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "head_dim": 256,
    "layer_types": (["linear_attention"] * 3 + ["full_attention"]) * 8,
    "linear_num_key_heads": 16,
    "linear_num_value_heads": 32,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e7,
        "mrope_section": [11, 11, 10],
        "partial_rotary_factor": 0.25,
    },
}
_VISION_2_5 = {"depth": 32, "hidden_size": 1280, "intermediate_size": 3420, "out_hidden_size": 3584, "patch_size": 14}
_VISION_3 = {"depth": 27, "hidden_size": 1152, "intermediate_size": 4304, "out_hidden_size": 4096, "patch_size": 16}
_AUDIO = {"d_model": 1280, "encoder_layers": 32, "encoder_attention_heads": 20, "encoder_ffn_dim": 5120}
_SHAPES: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "Qwen2.5-VL-7B": ("Qwen2_5_VL", _TEXT_2_5, {**_VISION_2_5, "tokens_per_second": 2}),
    "Qwen3-VL-8B": ("Qwen3VL", _TEXT_3, {**_VISION_3, "deepstack_visual_indexes": [8, 16, 24]}),
    "Qwen3.5-9B": ("Qwen3_5", _TEXT_3_5, _VISION_3),
    "Qwen2.5-Omni-7B": ("Qwen2_5OmniThinker", _TEXT_2_5, _VISION_2_5),
}


def accepts_audio(name: str) -> bool:
    return "Omni" in name


def save_random_model(name: str, folder: Path, *, is_shrunk: bool) -> None:
    """A checkpoint, so that it is loaded, and its features are kept on disk, as a user's are."""
    prefix, text, vision = _SHAPES[name]
    tokenizer = _tokenizer()
    text = {**text, "max_position_embeddings": 32768, "bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
    parts = {"text_config": text, "vision_config": dict(vision)}
    ids = {role: tokenizer.convert_tokens_to_ids(token) for role, token in _ROLES.items()}
    tokens = {"image": ids["image"], "video": ids["video"], "vision_start": ids["vision_bos"]}
    if accepts_audio(name):
        parts["audio_config"] = {**_AUDIO, "output_dim": text["hidden_size"]}
        tokens |= {"audio": ids["audio"], "audio_start": ids["audio_bos"], "audio_end": ids["audio_eos"]}
    if is_shrunk:
        _shrink(parts, len(tokenizer))
    config = getattr(tf, f"{prefix}Config")(**parts, **{f"{role}_token_id": at for role, at in tokens.items()})
    torch.manual_seed(0)
    with torch.device("cpu" if is_shrunk else "cuda"):
        model = tf.AutoModelForMultimodalLM.from_config(config, dtype=torch.bfloat16)
    # With a logit of 0, the end is never the likeliest token, and every greedy reply runs to its limit.
    model.get_output_embeddings().weight.data[tokenizer.eos_token_id] = 0
    model.save_pretrained(folder)
    _processor(name, tokenizer, vision["patch_size"]).save_pretrained(folder)


def _shrink(parts: dict[str, dict[str, Any]], vocabulary: int) -> None:
    """The same kinds of layer, few and narrow."""
    text, vision = parts["text_config"], parts["vision_config"]
    text |= {"vocab_size": vocabulary, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1}
    text |= {"hidden_size": 256, "intermediate_size": 64}
    vision |= {"depth": 2, "hidden_size": 64, "intermediate_size": 64, "out_hidden_size": 256, "num_heads": 2}
    if "layer_types" in text:
        text |= {"layer_types": text["layer_types"][-2:], "linear_num_key_heads": 1, "linear_num_value_heads": 2}
    if "deepstack_visual_indexes" in vision:
        vision["deepstack_visual_indexes"] = [0]
    if audio := parts.get("audio_config"):
        audio |= {"d_model": 80, "encoder_layers": 1, "encoder_ffn_dim": 64, "output_dim": 256}


def _tokenizer() -> Any:
    """Trained on the manual, so that English takes about as many tokens as it does in a real vocabulary."""
    pages = sorted(map(str, Path(__file__).resolve().parents[1].glob("docs/*.md")))
    core = ByteLevelBPETokenizer()
    core.train(pages, min_frequency=1, show_progress=False, special_tokens=["<|im_start|>", _END, *_ROLES.values()])
    named = {f"{role}_token": token for role, token in _ROLES.items()}
    return tf.PreTrainedTokenizerFast(tokenizer_object=core, eos_token=_END, extra_special_tokens=named)


def _processor(name: str, tokenizer: Any, patch: int) -> Any:
    sound = "<|audio_start|><|audio_pad|><|audio_end|>" if accepts_audio(name) else ""
    template = (
        "<|im_start|>user\n{% for part in messages[-1].content %}{% if part.type == 'text' %}{{ part.text }}"
        f"{{% elif part.type == 'audio' %}}{sound}"
        "{% else %}<|vision_start|><|{{ part.type }}_pad|><|vision_end|>{% endif %}{% endfor %}"
        "<|im_end|>\n<|im_start|>assistant\n"
    )
    size = {"shortest_edge": (4 * patch) ** 2, "longest_edge": 16384 * (2 * patch) ** 2}
    images = tf.Qwen2VLImageProcessor(size=size, patch_size=patch)
    if patch == _VISION_3["patch_size"]:
        return tf.Qwen3VLProcessor(images, tokenizer, tf.Qwen3VLVideoProcessor(size=size), template)
    videos = tf.Qwen2VLVideoProcessor(size=size)
    if accepts_audio(name):
        return tf.Qwen2_5OmniProcessor(
            images, videos, tf.WhisperFeatureExtractor(feature_size=128), tokenizer, template
        )
    return tf.Qwen2_5_VLProcessor(images, tokenizer, videos, template)
