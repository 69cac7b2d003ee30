"""Tiny models with random weights, built offline from their configuration classes."""

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
SPECIAL += ["<|audio_start|>", "<|audio_end|>", "<|audio_pad|>"]
_, END, VISION_START, VISION_END, IMAGE, VIDEO, AUDIO_START, AUDIO_END, AUDIO = range(256, 265)
# Weights this large make a wrong position or mask move the logits far beyond rounding.
TEXT = {
    "vocab_size": 272,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,
    "bos_token_id": None,
    "eos_token_id": END,
    "pad_token_id": END,
}
TOKENS = {"image_token_id": IMAGE, "video_token_id": VIDEO, "vision_start_token_id": VISION_START}
TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def template(image="", video="", audio=""):
    return (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n"
        "{% if m.content is string %}{{ m.content }}{% else %}{% for c in m.content %}"
        f"{{% if c.type == 'image' %}}{image}{{% elif c.type == 'video' %}}{video}"
        f"{{% elif c.type == 'audio' %}}{audio}"
        "{% else %}{{ c.text }}{% endif %}{% endfor %}{% endif %}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )


PICTURES = [f"<|vision_start|><|{kind}_pad|><|vision_end|>" for kind in ("image", "video")]
QWEN_TEMPLATE = template(*PICTURES)
VISION_ENCODER = {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 64}
VISION_ENCODER["initializer_range"] = 0.2


def tokenizer(**options):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({character: token for token, character in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(SPECIAL)
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|im_end|>", chat_template=template(), **options
    )


def qwen2_5_vl(**text):
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [2, 3, 3]}
    config = tf.Qwen2_5_VLConfig(
        text_config={**TEXT, **text, "rope_parameters": rope},
        vision_config={**VISION_ENCODER, "fullatt_block_indexes": [1]},
        **TOKENS,
    )
    size = {"shortest_edge": 56 * 56, "longest_edge": 224 * 224}
    processor = tf.Qwen2_5_VLProcessor(
        tf.Qwen2VLImageProcessor(size=size), tokenizer(), tf.Qwen2VLVideoProcessor(size=size), QWEN_TEMPLATE
    )
    return tf.Qwen2_5_VLForConditionalGeneration(config), processor


def quantizable():
    """On a CPU with bfloat16 instructions, bitsandbytes needs widths that are multiples of 64, as real models have."""
    return qwen2_5_vl(intermediate_size=128)


def qwen3_vl():
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    config = tf.Qwen3VLConfig(
        text_config={**TEXT, "head_dim": 16, "rope_parameters": rope},
        vision_config={**VISION_ENCODER, "deepstack_visual_indexes": [0]},
        **TOKENS,
    )
    size = {"shortest_edge": 64 * 64, "longest_edge": 16 * 128 * 128}
    processor = tf.Qwen3VLProcessor(
        tf.Qwen2VLImageProcessor(size=size, patch_size=16),
        tokenizer(),
        tf.Qwen3VLVideoProcessor(size=size),
        QWEN_TEMPLATE,
    )
    return tf.Qwen3VLForConditionalGeneration(config), processor


SOUND = "<|audio_start|><|audio_pad|><|audio_end|>"
OMNI_TOKENS = {**TOKENS, "audio_token_id": AUDIO, "audio_start_token_id": AUDIO_START}
AUDIO_ENCODER = {"encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32, "d_model": 32}


def omni_processor(kind, patch_size):
    names = {f"{name}_token": f"<|{name}_pad|>" for name in ("image", "video", "audio")}
    names |= {f"{name}_bos_token": f"<|{name}_start|>" for name in ("vision", "audio")}
    names |= {f"{name}_eos_token": f"<|{name}_end|>" for name in ("vision", "audio")}
    return kind(
        tf.Qwen2VLImageProcessor(patch_size=patch_size),
        tf.Qwen2VLVideoProcessor(patch_size=patch_size),
        tf.WhisperFeatureExtractor(feature_size=128),
        tokenizer(extra_special_tokens=names),
        template(*PICTURES, SOUND),
    )


def qwen2_5_omni():
    """The thinker alone."""
    vision = qwen2_5_vl()[0].config
    config = tf.Qwen2_5OmniThinkerConfig(
        text_config={**TEXT, "max_position_embeddings": 8192, "rope_parameters": vision.text_config.rope_parameters},
        vision_config={**VISION_ENCODER, "fullatt_block_indexes": [1]},
        audio_config={**AUDIO_ENCODER, "output_dim": 64, "initializer_range": 0.2},
        audio_end_token_id=AUDIO_END,
        **OMNI_TOKENS,
    )
    return tf.Qwen2_5OmniThinkerForConditionalGeneration(config), omni_processor(tf.Qwen2_5OmniProcessor, 14)


def qwen3_omni():
    """The thinker alone."""
    rope = qwen3_vl()[0].config.text_config.rope_parameters
    experts = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
    config = tf.Qwen3OmniMoeThinkerConfig(
        text_config={**TEXT, **experts, "max_position_embeddings": 8192, "head_dim": 16, "rope_parameters": rope},
        vision_config={**VISION_ENCODER, "deepstack_visual_indexes": [0]},
        audio_config={**AUDIO_ENCODER, "output_dim": 64, "downsample_hidden_size": 8, "initializer_range": 0.2},
        position_id_per_seconds=13,
        **OMNI_TOKENS,
    )
    return tf.Qwen3OmniMoeThinkerForConditionalGeneration(config), omni_processor(tf.Qwen3OmniMoeProcessor, 16)


def qwen2_audio():
    """Hears 30 s at most, and sees nothing."""
    config = tf.Qwen2AudioConfig(
        audio_config=AUDIO_ENCODER, text_config=tf.Qwen2Config(**TEXT), audio_token_index=AUDIO
    )
    processor = tf.Qwen2AudioProcessor(
        tf.WhisperFeatureExtractor(feature_size=128),
        tokenizer(),
        template(audio=SOUND),
        audio_token="<|audio_pad|>",
        audio_bos_token="<|audio_start|>",
        audio_eos_token="<|audio_end|>",
    )
    return tf.Qwen2AudioForConditionalGeneration(config), processor


def llava_onevision():
    config = tf.LlavaOnevisionConfig(
        text_config=tf.Qwen2Config(**TEXT),
        vision_config=tf.SiglipVisionConfig(**TOWER, image_size=32, patch_size=8),
        image_token_index=IMAGE,
        video_token_index=VIDEO,
        image_grid_pinpoints=[[32, 32]],
    )
    size = {"height": 32, "width": 32}
    processor = tf.LlavaOnevisionProcessor(
        tf.LlavaOnevisionImageProcessor(size=size, image_grid_pinpoints=[[32, 32]]),
        tokenizer(),
        tf.LlavaOnevisionVideoProcessor(size=size),
        num_image_tokens=16,
        vision_feature_select_strategy="full",
        chat_template=template("<|image_pad|>", "<|video_pad|>"),
        image_token="<|image_pad|>",
        video_token="<|video_pad|>",
    )
    return tf.LlavaOnevisionForConditionalGeneration(config), processor


def llava():
    """Takes images, but no video."""
    config = tf.LlavaConfig(
        text_config=tf.LlamaConfig(**TEXT),
        vision_config=tf.CLIPVisionConfig(**TOWER, image_size=32, patch_size=8),
        image_token_index=IMAGE,
    )
    processor = tf.LlavaProcessor(
        tf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32),
        tokenizer(),
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=template("<|image_pad|>"),
        image_token="<|image_pad|>",
    )
    return tf.LlavaForConditionalGeneration(config), processor


def qwen3_5():
    """Recurrent layers, with attention between them."""
    rope = {**qwen3_vl()[0].config.text_config.rope_parameters, "partial_rotary_factor": 1.0}
    linear = {f"linear_{kind}_head_dim": 8 for kind in ("key", "value")}
    linear |= {"linear_num_key_heads": 2, "linear_num_value_heads": 4, "num_hidden_layers": 3}
    layers = ["linear_attention", "full_attention", "linear_attention"]
    config = tf.Qwen3_5Config(
        text_config={**TEXT, **linear, "head_dim": 16, "rope_parameters": rope, "layer_types": layers},
        vision_config=VISION_ENCODER,
        **TOKENS,
    )
    model = tf.Qwen3_5ForConditionalGeneration(config)
    for name, weight in model.named_parameters():
        if name.endswith("A_log"):  # With the usual decay, a wrong state would be forgotten within a few tokens.
            weight.data.fill_(-5)
    return model, qwen3_vl()[1]


# Every prompt in the tests is several times as long as this window.
WINDOWED = {**TEXT, "head_dim": 16, "sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]}
GEMMA_TOKENS = {"boi_token": "<|vision_start|>", "eoi_token": "<|vision_end|>", "image_token": "<|image_pad|>"}


def gemma3():
    """Sliding windows, and pictures whose tokens all see each other. It takes no video."""
    config = tf.Gemma3Config(
        text_config={**WINDOWED, "query_pre_attn_scalar": 16},
        vision_config={**TOWER, "image_size": 32, "patch_size": 8},
        mm_tokens_per_image=4,
        boi_token_index=VISION_START,
        eoi_token_index=VISION_END,
        image_token_index=IMAGE,
    )
    model = tf.Gemma3ForConditionalGeneration(config)
    model.model.multi_modal_projector.mm_input_projection_weight.data.normal_(std=0.2)
    processor = tf.Gemma3Processor(
        tf.Gemma3ImageProcessor(size={"height": 32, "width": 32}),
        tokenizer(extra_special_tokens=GEMMA_TOKENS),
        template("<|vision_start|>"),
        image_seq_length=4,
    )
    return model, processor


def gemma4():
    """As Gemma 3, with video, inputs for each layer, and two layers that read the keys of others."""
    sound = {"boa_token": "<|audio_start|>", "eoa_token": "<|audio_end|>", "audio_token": "<|audio_pad|>"}
    words = tokenizer(extra_special_tokens=GEMMA_TOKENS | sound)
    processor = tf.Gemma4Processor(
        tf.Gemma4AudioFeatureExtractor(),
        tf.Gemma4ImageProcessor(patch_size=4, pooling_kernel_size=2, max_soft_tokens=70),
        words,
        tf.Gemma4VideoProcessor(patch_size=4, pooling_kernel_size=2, max_soft_tokens=70),
        template("<|image_pad|>", "<|video|>"),
    )
    text = {**WINDOWED, "num_hidden_layers": 4, "layer_types": WINDOWED["layer_types"] * 2, "num_kv_shared_layers": 2}
    text |= {"vocab_size_per_layer_input": 272, "hidden_size_per_layer_input": 8, "global_head_dim": 32}
    vision = {**TOWER, "num_key_value_heads": 2, "head_dim": 16, "patch_size": 4, "pooling_kernel_size": 2}
    config = tf.Gemma4Config(
        text_config={**text, "use_bidirectional_attention": "vision", "initializer_range": 0.06},
        vision_config={**vision, "position_embedding_size": 64, "initializer_range": 0.1},
        image_token_id=IMAGE,
        video_token_id=processor.video_token_id,
        audio_token_id=AUDIO,
    )
    return tf.Gemma4ForConditionalGeneration(config), processor


def internvl():
    config = tf.InternVLConfig(
        text_config=tf.Qwen2Config(**TEXT),
        vision_config={**TOWER, "image_size": [32, 32], "patch_size": [8, 8]},
        image_token_id=IMAGE,
        image_seq_length=4,
    )
    names = {"start_image_token": "<|vision_start|>", "end_image_token": "<|vision_end|>"}
    names |= {"context_image_token": "<|image_pad|>", "video_token": "<|video_pad|>"}
    size = {"height": 32, "width": 32}
    processor = tf.InternVLProcessor(
        tf.GotOcr2ImageProcessor(size=size),
        tokenizer(extra_special_tokens=names),
        tf.InternVLVideoProcessor(size=size),
        image_seq_length=4,
        chat_template=template("<|image_pad|>", "<|video_pad|>"),
    )
    return tf.InternVLForConditionalGeneration(config), processor


def videollama3():
    config = tf.VideoLlama3Config(
        text_config=tf.Qwen2Config(**TEXT),
        vision_config={**TOWER, "patch_size": 14},
        image_token_id=IMAGE,
        video_token_id=VIDEO,
    )
    size = {"shortest_edge": 28 * 28, "longest_edge": 28 * 28 * 32}
    processor = tf.VideoLlama3Processor(
        tf.VideoLlama3ImageProcessor(size=size),
        tokenizer(),
        tf.VideoLlama3VideoProcessor(size=size),
        chat_template=template("<|image_pad|>", "<|video_pad|>"),
    )
    return tf.VideoLlama3ForConditionalGeneration(config), processor


def glm4v():
    words = tokenizer()
    names = ["image", "video", "begin_of_image", "end_of_image", "begin_of_video", "end_of_video"]
    words.add_special_tokens({"additional_special_tokens": [f"<|{name}|>" for name in names]})
    ids = words.convert_tokens_to_ids([f"<|{name}|>" for name in names])
    roles = ["image", "video", "image_start", "image_end", "video_start", "video_end"]
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [2, 1, 1], "partial_rotary_factor": 0.5}
    config = tf.Glm4vConfig(
        text_config={**TEXT, "rope_parameters": rope},
        vision_config={**VISION_ENCODER, "image_size": 112},
        **{f"{role}_token_id": token for role, token in zip(roles, ids, strict=True)},
    )
    size = {"shortest_edge": 56 * 56, "longest_edge": 16 * 112 * 112}
    pictures = [f"<|begin_of_{kind}|><|{kind}|><|end_of_{kind}|>" for kind in ("image", "video")]
    processor = tf.Glm4vProcessor(
        tf.Glm4vImageProcessor(size=size), words, tf.Glm4vVideoProcessor(size=size), template(*pictures)
    )
    return tf.Glm4vForConditionalGeneration(config), processor


def softcapped():
    """Its attention is of a kind that clips cannot share."""
    config = tf.Gemma2Config(**WINDOWED, attn_logit_softcapping=5.0, attn_implementation="eager")
    return tf.Gemma2ForCausalLM(config), tokenizer()


def llama():
    return tf.LlamaForCausalLM(tf.LlamaConfig(**TEXT)), tokenizer()


def sliding():
    return tf.MistralForCausalLM(tf.MistralConfig(**TEXT, sliding_window=16)), tokenizer()


def build(name):
    torch.manual_seed(0)
    model, processor = globals()[name]()
    return model.eval(), processor
