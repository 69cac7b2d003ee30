import json
import shutil

import pytest
import torch
import transformers
from huggingface_hub import ModelCard

import roomread
from roomread import Decoding, InputError, Request, Text, Video
from roomread.media.reader import MediaReader
from roomread.models.hf import training
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import read_content
from roomread.tasks.social_iq import SocialIQ

from support import tiny_models


@pytest.fixture
def colours(siq, clips):
    """The answer is A for a red clip and B for a blue one."""
    questions = siq / "siq2" / "qa" / "qa_val.json"
    records = [json.loads(line) for line in questions.read_text().splitlines()]
    for number, record in enumerate(records):
        record |= {"q": "Which?", "answer_idx": number // 2 % 2}
        shutil.copy(
            clips / ("red.mp4", "blue.mp4")[record["answer_idx"]], siq / "siq2" / "video" / f"{record['vid_name']}.mp4"
        )
    questions.write_text("".join(json.dumps(record) + "\n" for record in records))
    return siq


@pytest.fixture
def tune(colours, tiny, tmp_path):
    def call(train_args=(), **options):
        arguments = {"epochs": 1, "batch_size": 2, **dict(train_args)}
        given = {
            "data": colours,
            "frames": 2,
            "max_tokens": 2,
            "model_args": {"dtype": "float32"},
            "out": tmp_path / "out",
        }
        return roomread.finetune("social_iq", model=tiny("qwen3_vl"), train_args=arguments, **{**given, **options})

    return call


@pytest.mark.parametrize("name", ["qwen2_5_vl", "qwen3_vl", "llava_onevision", "qwen2_5_omni"])
def test_the_loss_is_transformers_own_on_the_answer_alone(name, clips):
    network, processor = tiny_models.build(name)
    chat = Chat(name, processor, network.eval().config)
    request = Request(key="k", items=("k",), parts=(Video(clips / "base.mp4"), Text("Who?")), decoding=Decoding())
    loss = training._AnswerLoss(network, chat, [(request, "A man")])
    inputs = chat.encode(read_content(request.parts, 16000, MediaReader())).inputs
    answer = torch.tensor([chat.reply_tokens("A man", loss._stops)])
    assert (chat.decode(answer[0].tolist()), int(answer[0, -1]) in loss._stops) == ("A man", True)
    labels = torch.cat([torch.full_like(inputs["input_ids"], -100), answer], 1)
    for key in inputs.keys() & {"input_ids", "attention_mask", "mm_token_type_ids"}:
        inputs[key] = torch.cat(
            [inputs[key], answer if key == "input_ids" else torch.full_like(answer, key == "attention_mask")], 1
        )
    assert float(loss(0)) == pytest.approx(float(network(**inputs, labels=labels).loss), rel=1e-4)


def test_an_adapter_is_an_ordinary_model_that_is_flagged_on_its_own_videos(tune, colours, mime, tmp_path):
    document = tune(
        data={"social_iq": colours, "mimeqa": mime}, transfer=["mimeqa"], judge=lambda request: True, limit=10
    )
    assert (document["comparisons"][0]["items"], list(document["transfer"])) == (2, ["mimeqa"])
    (adapter,) = document["adapters"]
    held_out = json.loads((tmp_path / "out" / "finetune.json").read_text())["held_out"][0]
    seen = json.loads((tmp_path / "out" / "adapter" / "roomread_training.json").read_text())["videos"]
    assert (len(held_out), len(seen), set(held_out) & set(seen)) == (1, 4, set())
    card = ModelCard.load(tmp_path / "out" / "adapter" / "README.md")
    assert (card.data.library_name, str(tmp_path) in card.content) == ("peft", False)
    results = roomread.run("social_iq", data=colours, model=adapter, inputs="none", max_tokens=1, out=tmp_path / "run")
    assert results["trained_items"] == 8
    assert "no fair test" in results["notes"][1]


def test_folds_score_every_video_once_and_training_resumes(tune, tmp_path, monkeypatch):
    steps, loss = [], training._AnswerLoss.__call__

    def counting(self, at):
        steps.append(at)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return loss(self, at)

    monkeypatch.setattr(training._AnswerLoss, "__call__", counting)
    with pytest.raises(KeyboardInterrupt):
        tune({"save_steps": 1}, folds=2)
    assert tune({"save_steps": 1}, folds=2)["comparisons"][0]["items"] == 12
    assert len(steps) == 6 + 1 + 6
    tune(folds=2)
    assert len(steps) == 13
    with pytest.raises(InputError, match="another learning_rate"):
        tune({"learning_rate": 0.1}, folds=2)


def test_too_few_videos_are_said_before_any_work(tune, tmp_path):
    with pytest.raises(InputError, match="2 videos are too few to split 80 to 20"):
        tune(limit=4)
    assert not (tmp_path / "out").exists()


def test_the_callback_scores_during_a_users_training(siq, tmp_path):
    network, tokenizer = tiny_models.build("llama")
    callback = roomread.ScoreCallback(
        "social_iq", data=siq, inputs="none", max_tokens=1, every_steps=2, out=tmp_path / "scores"
    )
    tokens = torch.tensor(tokenizer.encode("A man waves."))
    options = transformers.TrainingArguments(tmp_path, max_steps=3, report_to=[], use_cpu=True, save_strategy="no")
    examples = [{"input_ids": tokens, "labels": tokens}] * 8
    trainer = transformers.Trainer(
        network, options, transformers.default_data_collator, examples, processing_class=tokenizer, callbacks=[callback]
    )
    trainer.train()
    assert [each["step"] for each in trainer.state.log_history if "roomread/social_iq/accuracy" in each] == [2, 3]
    assert (network.training, callback.results[3]["counts"]["missing"]) == (True, 0)


class Logger(transformers.TrainerCallback):
    """Stands before the callback, as W&B's and TensorBoard's do."""

    def __init__(self):
        self.logs = []

    def on_log(self, args, state, control, logs=None, **given):
        self.logs.append((state.global_step, dict(logs)))


def trainer_with(callbacks, folder, **arguments):
    network, tokenizer = tiny_models.build("llama")
    tokens = torch.tensor(tokenizer.encode("A man waves."))
    examples = [{"input_ids": tokens, "labels": tokens}] * 8
    options = transformers.TrainingArguments(folder, max_steps=3, report_to=[], use_cpu=True, **arguments)
    collator = transformers.default_data_collator
    return transformers.Trainer(
        network, options, collator, examples, examples[:1], processing_class=tokenizer, callbacks=callbacks
    )


@pytest.mark.parametrize(
    "arguments", [{"eval_strategy": "steps", "eval_steps": 1, "save_steps": 1, "load_best_model_at_end": True}, {}]
)
def test_scores_reach_the_loggers_and_choose_the_best_checkpoint(arguments, siq, tmp_path):
    class SecondIsBest(SocialIQ):
        def predict(self, row, replies, config):
            return "A" if trainer.state.global_step == 2 else "B"

        def counts_when_truncated(self, row, reply, config):
            return True

    name, logger = "roomread/social_iq/accuracy", Logger()
    options = {"data": siq, "inputs": "none", "max_tokens": 1, "every_steps": 1, "out": tmp_path / "scores"}
    callbacks = [logger, roomread.ScoreCallback(SecondIsBest(), **options)]
    trainer = trainer_with(callbacks, tmp_path, metric_for_best_model=name, logging_steps=1, **arguments)
    trainer.train()
    assert [(step, logs[name]) for step, logs in logger.logs if name in logs] == [(1, 4 / 12), (2, 8 / 12), (3, 4 / 12)]
    assert [step for step, logs in logger.logs if "loss" in logs] == [1, 2, 3]
    assert (trainer.state.best_metric, trainer.state.best_model_checkpoint) == (8 / 12, str(tmp_path / "checkpoint-2"))
    assert roomread.export(tmp_path / "scores", table="curve", out=tmp_path / "curve.pdf")["files"]


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("social_iq", {"frame": 8}, "unknown argument 'frame'. Did you mean 'frames'"),
        ("social_iq", {"every_steps": 0}, "every_steps=0"),
        ("social_iq", {"settings": {"titel": True}}, "unknown setting"),
        ("mimeqa", {}, "no score without a judge"),
        ("social_iq", {}, "metric_for_best_model: unknown figure 'roomread/social_iq/acc'"),
    ],
)
def test_the_callback_refuses_before_the_first_step(task, options, message, siq, tmp_path):
    def train():
        callback = roomread.ScoreCallback(task, data=siq, inputs="none", out=tmp_path / "scores", **options)
        trainer_with(
            [logger, callback], tmp_path, metric_for_best_model="roomread/social_iq/acc", logging_steps=1
        ).train()

    logger = Logger()
    with pytest.raises(InputError, match=message):
        train()
    assert logger.logs == []
