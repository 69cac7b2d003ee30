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
EYES = {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 64}
EYES["initializer_range"] = 0.2


def tokenizer(**options):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({character: at for at, character in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_special_tokens(SPECIAL)
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|im_end|>", chat_template=template(), **options
    )


def qwen2_5_vl():
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [2, 3, 3]}
    config = tf.Qwen2_5_VLConfig(
        text_config={**TEXT, "rope_parameters": rope},
        vision_config={**EYES, "fullatt_block_indexes": [1]},
        **TOKENS,
    )
    size = {"shortest_edge": 56 * 56, "longest_edge": 224 * 224}
    processor = tf.Qwen2_5_VLProcessor(
        tf.Qwen2VLImageProcessor(size=size), tokenizer(), tf.Qwen2VLVideoProcessor(size=size), QWEN_TEMPLATE
    )
    return tf.Qwen2_5_VLForConditionalGeneration(config), processor


def qwen3_vl():
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    config = tf.Qwen3VLConfig(
        text_config={**TEXT, "head_dim": 16, "rope_parameters": rope},
        vision_config={**EYES, "deepstack_visual_indexes": [0]},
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
EARS = {"encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32, "d_model": 32}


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
        vision_config={**EYES, "fullatt_block_indexes": [1]},
        audio_config={**EARS, "output_dim": 64, "initializer_range": 0.2},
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
        vision_config={**EYES, "deepstack_visual_indexes": [0]},
        audio_config={**EARS, "output_dim": 64, "downsample_hidden_size": 8, "initializer_range": 0.2},
        position_id_per_seconds=13,
        **OMNI_TOKENS,
    )
    return tf.Qwen3OmniMoeThinkerForConditionalGeneration(config), omni_processor(tf.Qwen3OmniMoeProcessor, 16)


def qwen2_audio():
    """Hears 30 s at most, and sees nothing."""
    config = tf.Qwen2AudioConfig(audio_config=EARS, text_config=tf.Qwen2Config(**TEXT), audio_token_index=AUDIO)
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


def llama():
    return tf.LlamaForCausalLM(tf.LlamaConfig(**TEXT)), tokenizer()


def sliding():
    return tf.MistralForCausalLM(tf.MistralConfig(**TEXT, sliding_window=16)), tokenizer()


def build(name):
    torch.manual_seed(0)
    model, processor = globals()[name]()
    return model.eval(), processor
