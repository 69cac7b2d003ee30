"""The tiny models with their makers' chat templates, or with ones that behave as those do."""

import functools
from importlib.metadata import distribution

import torch
import transformers as tf

from support import tiny_models
from support.asking import SMOLVLM

# The tiny vocabulary's names for the tokens of other makers.
TOKENS = {
    "<start_of_turn>": "<|im_start|>",
    "<end_of_turn>": "<|im_end|>",
    "<start_of_image>": "<|vision_start|>",
    "<|turn>": "<|im_start|>",
    "<turn|>": "<|im_end|>",
    "<|image|>": "<|image_pad|>",
    "<image>": "<|image_pad|>",
    "</s>": "<|im_end|>",
    "<|AUDIO|>": "<|audio_pad|>",
    "<|audio_bos|>": "<|audio_start|>",
    "<|audio_eos|>": "<|audio_end|>",
}


def in_tiny_tokens(template):
    for theirs, ours in TOKENS.items():
        template = template.replace(theirs, ours)
    return template


def published(name):
    """A template as trl ships it."""
    path = distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja")
    return in_tiny_tokens(path.read_text(encoding="utf-8"))


ASSISTANT = "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
# All pictures come first, then all videos, then each text on a line of its own. Every turn must be a list.
PICTURES_FIRST = (
    "{% for m in messages %}<|im_start|>{{ m.role }} "
    "{% for c in m.content if c.type == 'image' %}<|image_pad|>{% endfor %}"
    "{% for c in m.content if c.type == 'video' %}<|video_pad|>{% endfor %}"
    "{% for c in m.content if c.type == 'text' %}{{ '\\n' ~ c.text }}{% endfor %}<|im_end|>{% endfor %}" + ASSISTANT
)
# The system turn is printed as it comes, and a turn ends only with the next one's role.
SYSTEM_AS_STRING = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.role == 'system' or m.content is string %}{{ m.content }}{% else %}{% for c in m.content %}"
    "{% if c.type == 'text' %}{{ c.text }}{% else %}<|begin_of_{{ c.type }}|><|{{ c.type }}|><|end_of_{{ c.type }}|>"
    "{% endif %}{% endfor %}{% endif %}{% endfor %}" + ASSISTANT
)
A_LINE_EACH = tiny_models.template("<|image_pad|>{{ '\\n' }}", "<|video_pad|>{{ '\\n' }}")
IN_ORDER = tiny_models.template(*tiny_models.PICTURES, tiny_models.SOUND)
OWN_SYSTEM = "{% if messages[0].role != 'system' %}<|im_start|>system\nBe of help.<|im_end|>\n{% endif %}"

GEMMA_4 = ["gemma4", *(f"gemma4_v{number}" for number in range(2, 11))]
QWEN_3_5 = ["qwen3_5_think", "qwen3_5_nothink", "qwen3_6", "qwen3_6_v2", "qwen3_8", "qwen3_8_v2"]
#: By trl's name for a template, the tiny model that it goes with.
PUBLISHED = {"qwen2_5_vl": "qwen2_5_vl", "qwen3_vl": "qwen3_vl", "gemma3": "gemma3", "llava_next": "llava"}
PUBLISHED |= dict.fromkeys(GEMMA_4, "gemma4") | dict.fromkeys(QWEN_3_5, "qwen3_5")
WRITTEN = {
    "llava_onevision": PICTURES_FIRST,
    "glm4v": SYSTEM_AS_STRING,
    "internvl": A_LINE_EACH,
    "videollama3": A_LINE_EACH,
    "qwen2_5_omni": OWN_SYSTEM + IN_ORDER,
    "qwen3_omni": IN_ORDER,
}


@functools.cache
def build(name):
    """A model and its processor. They are shared between tests, so they must not be changed."""
    if name == "smolvlm":
        return smolvlm()
    model, processor = tiny_models.build(PUBLISHED.get(name, name))
    if name == "qwen2_audio":
        processor.chat_template = in_tiny_tokens(processor.default_chat_template)
    else:
        processor.chat_template = WRITTEN.get(name) or published(name)
    return model, processor


def text_model(template):
    model, tokenizer = tiny_models.build("llama")
    tokenizer.chat_template = published(template)
    return model, tokenizer


def smolvlm():
    """Random weights behind the real processor."""
    processor = tf.AutoProcessor.from_pretrained(SMOLVLM)
    config = tf.SmolVLMConfig(
        text_config={**tiny_models.TEXT, "model_type": "llama", "vocab_size": len(processor.tokenizer)},
        vision_config={**tiny_models.TOWER, "num_hidden_layers": 1, "image_size": 512, "patch_size": 16},
        image_token_id=processor.image_token_id,
        scale_factor=4,
        pad_token_id=tiny_models.END,
    )
    torch.manual_seed(0)
    return tf.SmolVLMForConditionalGeneration(config).eval(), processor
