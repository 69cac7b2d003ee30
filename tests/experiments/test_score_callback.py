"""Scoring a task from within a user's own `Trainer`."""

import pytest
import torch
import transformers

import roomread
from roomread import InputError
from roomread.tasks.social_iq import SocialIQ

from support import tiny_models

pytestmark = pytest.mark.tiny_model

ACCURACY = "roomread/social_iq/accuracy"


class Logger(transformers.TrainerCallback):
    """Stands before the callback, as W&B's and TensorBoard's do."""

    def __init__(self):
        self.logs = []

    def on_log(self, args, state, control, logs=None, **context):
        self.logs.append((state.global_step, dict(logs)))

    def values_of(self, name):
        return [(step, logs[name]) for step, logs in self.logs if name in logs]


def trainer_with(callbacks, folder, **arguments):
    """A trainer that takes three steps."""
    network, tokenizer = tiny_models.build("llama")
    tokens = torch.tensor(tokenizer.encode("A man waves."))
    examples = [{"input_ids": tokens, "labels": tokens}] * 8
    options = transformers.TrainingArguments(folder, max_steps=3, report_to=[], use_cpu=True, **arguments)
    collator = transformers.default_data_collator
    return transformers.Trainer(
        network, options, collator, examples, examples[:1], processing_class=tokenizer, callbacks=callbacks
    )


@pytest.fixture
def options(siq, tmp_path):
    return {"data": siq, "inputs": "none", "max_tokens": 1, "out": tmp_path / "scores"}


def test_it_scores_at_its_interval_and_at_the_end(options, tmp_path):
    callback = roomread.ScoreCallback("social_iq", every_steps=2, **options)
    trainer = trainer_with([callback], tmp_path, save_strategy="no")
    trainer.train()
    assert [entry["step"] for entry in trainer.state.log_history if ACCURACY in entry] == [2, 3]
    assert callback.results[3]["counts"]["missing"] == 0
    assert trainer.model.training


@pytest.mark.parametrize(
    "arguments", [{"eval_strategy": "steps", "eval_steps": 1, "save_steps": 1, "load_best_model_at_end": True}, {}]
)
def test_scores_reach_the_loggers_and_choose_the_best_checkpoint(arguments, options, tmp_path):
    class SecondIsBest(SocialIQ):
        def predict(self, row, replies, config):
            return "A" if trainer.state.global_step == 2 else "B"

        def counts_when_truncated(self, row, reply, config):
            return True

    logger = Logger()
    callback = roomread.ScoreCallback(SecondIsBest(), every_steps=1, **options)
    trainer = trainer_with([logger, callback], tmp_path, metric_for_best_model=ACCURACY, logging_steps=1, **arguments)
    trainer.train()
    assert logger.values_of(ACCURACY) == [(1, 4 / 12), (2, 8 / 12), (3, 4 / 12)]
    assert [step for step, _ in logger.values_of("loss")] == [1, 2, 3]
    assert trainer.state.best_metric == 8 / 12
    assert trainer.state.best_model_checkpoint == str(tmp_path / "checkpoint-2")
    assert roomread.export(tmp_path / "scores", table="curve", out=tmp_path / "curve.pdf")["files"]


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("social_iq", {"frame": 8}, "unknown argument 'frame'. Did you mean 'frames'"),
        ("social_iq", {"model": "someone/model"}, "unknown argument 'model'"),
        ("social_iq", {"limit": 2.5}, "--limit 2.5: give a whole number"),
        ("social_iq", {"every_steps": 0}, "every_steps=0"),
        ("social_iq", {"every_steps": "often"}, "every_steps='often'"),
        ("social_iq", {"every_steps": True}, "every_steps=True"),
        ("social_iq", {"settings": {"titel": True}}, "unknown setting"),
        ("mimeqa", {}, "no score without a judge"),
    ],
)
def test_a_bad_argument_is_refused_when_it_is_made(task, arguments, message, options):
    with pytest.raises(InputError, match=message):
        roomread.ScoreCallback(task, **options, **arguments)


def test_an_unknown_best_metric_is_refused_before_the_first_step(options, tmp_path):
    logger = Logger()
    callback = roomread.ScoreCallback("social_iq", **options)
    trainer = trainer_with(
        [logger, callback], tmp_path, metric_for_best_model="roomread/social_iq/acc", logging_steps=1
    )
    with pytest.raises(InputError, match="metric_for_best_model: unknown figure 'roomread/social_iq/acc'"):
        trainer.train()
    assert logger.logs == []
