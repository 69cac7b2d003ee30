import csv
import json
import random
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import stats
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import cohen_kappa_score

import roomread
from roomread import InputError
from roomread.media import timeline_of
from roomread.models import open_model
from roomread.tasks.emotion.distributions import read_label, read_probabilities
from roomread.tasks.emotion.labels import STUDY_LABELS, Labels

from support.changed_clips import AWKWARD, content, copy_changed_after
from support.files import write_csv
from support.results import values

UTTERANCES = ("dialogue", "utterance", "speaker", "text", "video", "start", "end", "genre", "location", "relationship")
RATINGS = ("dialogue", "utterance", "task", "rater", "emotion")


@pytest.fixture
def data(tmp_path, clips):
    (folder := tmp_path / "data").mkdir()
    shutil.copy(clips / "base.mp4", folder / "clip.mp4")
    lines = [("Ann", "You came!", 0, 1.5), ("Bob", "=I did.", 1, 2), ("Ann", "Go away.", 2.5, 4)]
    rows = [
        ("d", n, *line[:2], "clip.mp4", *line[2:], "Drama", "A porch", "Old friends") for n, line in enumerate(lines, 1)
    ]
    write_csv(folder / "utterances.csv", [UTTERANCES, *rows])
    chosen = [
        (1, "r1", "surprise"),
        (1, "r2", "surprise"),
        (1, "r2", "elation"),
        (2, "r1", "doubt"),
        (3, "r1", "anger"),
    ]
    ratings = [("d", number, "recognition", *rest) for number, *rest in chosen]
    write_csv(folder / "ratings.csv", [RATINGS, *ratings, ("d", 1, "prediction", "r1", "doubt")])
    return folder


def exported(tmp_path):
    with (tmp_path / "run" / "distributions.csv").open(encoding="utf-8-sig") as file:
        return {(row["utterance"], row["emotion"]): row for row in csv.DictReader(file)}


def test_samples_are_pooled_as_people_are(asked, data, tmp_path):
    replies = {"1": "Surprise.", "2": "She seems surprised", "3": "anger", "4": "anger or doubt"}
    requests, results = asked("emotion/recognition", data, lambda r: replies[r.key[-1]], settings={"samples": 4})
    assert (len(requests), requests["d-1#1"].decoding.temperature) == (12, 1)
    rows = exported(tmp_path)
    assert [float(rows["1", "surprise"][side]) for side in ("model", "people")] == pytest.approx([2 / 3, 0.75])
    assert rows["2", "awe"]["text"] == "'=I did."
    assert values(results)["top1"] == 1 / 3
    assert "3 of 12 samples name no one emotion" in results["notes"][0]
    assert [next(iter(results["groups"][by])) for by in ("genre", "film", "kind", "emotion")] == [
        "Drama",
        "d",
        "basic",
        "amusement",
    ]
    assert [row["model_mean"] for row in results["tables"]["emotions"]][:4] == pytest.approx([0, 1 / 3, 0, 2 / 3])


def test_more_samples_extend_a_run(data, tmp_path):
    keys = []
    options = {"data": data, "model": lambda r: keys.append(r.key) or "awe", "name": "m", "out": tmp_path / "run"}
    for samples in (2, 3):
        assert roomread.run("emotion/prediction", settings={"samples": samples}, **options)["complete"]
    assert keys == ["d-1#1", "d-1#2", "d-1#3"]


def test_each_condition_and_setting_changes_what_is_shown(asked, data):
    def request(inputs="video,transcript", **settings):
        return asked("emotion/recognition", data, inputs=inputs, settings={"samples": 1, **settings})[0]["d-3#1"]

    both = request()
    assert "Ann: You came!\nBob: =I did.\nAnn: Go away.\n" in both.text
    assert ("does Ann feel" in both.text, "porch" in both.text, both.visuals[0].start_seconds) == (True, False, 2.5)
    assert not request("transcript").visuals
    assert not any(word in request("video").text for word in ("Ann", "Go away"))
    assert "so far:\nBob: =I did.\nAnn" in request(context=1).text
    assert "does Bob feel" in request(whose="listener").text
    assert "Place: A porch\nRelationship: Old friends\n" in request(background=True).text
    assert "逗乐、愤怒、悲伤" in request(language="zh").text
    whole, cropped = (roomread.read_frames(each.visuals[0]).pixels for each in (both, request(crop_bottom=0.25)))
    assert (cropped == whole[:, :, :36]).all()
    with pytest.raises(InputError, match="crop_bottom has no effect"):
        request("transcript", crop_bottom=0.2)


@pytest.mark.parametrize("name", AWKWARD)
def test_prediction_never_sees_or_hears_the_next_utterance(name, asked, clips, tmp_path):
    draw = random.Random(name)
    cut, overlap = round(draw.uniform(1.2, 2.4), 1), draw.choice([0, 0.5])
    inputs = "video,audio,transcript" if timeline_of(clips / name).has_sound else "video,transcript"

    def seen(label, changed_from, text):
        (folder := tmp_path / label).mkdir()
        copy_changed_after(clips / name, folder / "clip.mkv", changed_from, None)
        rows = [("d", 1, "Ann", "Hi.", "clip.mkv", 0.1, cut + overlap), ("d", 2, "Bob", text, "clip.mkv", cut, 3)]
        write_csv(folder / "utterances.csv", [UTTERANCES[:7], *rows])
        (request,) = asked("emotion/prediction", folder, inputs=inputs, settings={"samples": 1})[0].values()
        assert "will Bob feel" in request.text
        return content(request)

    assert seen("original", 99, "Hello.") == seen("after", cut, "Get out!") != seen("before", 0.5, "Hello.")


def test_stills_are_shown_upright_and_a_dataset_brings_its_labels(asked, tmp_path):
    (folder := tmp_path / "data").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (80, 40), "red").save(folder / "one.jpg", exif=exif)
    write_csv(folder / "utterances.csv", [(*UTTERANCES[:4], "image"), ("d", 1, "Ann", "Hi", "one.jpg")])
    write_csv(folder / "labels.csv", [("label",), ("Calm",), ("Fed up",)])
    roomread.build("emotion", data=folder, out=tmp_path / "built")
    for source in (folder, tmp_path / "built"):
        requests, results = asked("emotion/recognition", source, "She is fed up.")
        assert roomread.read_frames(requests["d-1#1"].visuals[0]).pixels.shape == (1, 3, 80, 40)
        assert (results["complete"], values(results)["spearman"]) == (True, None)
        assert (exported(tmp_path)["1", "Fed up"]["model"], exported(tmp_path)["1", "Calm"]["people"]) == ("1.0", "")


def test_stated_probabilities(asked, data, tmp_path):
    asked("emotion/recognition", data, '{"anger": 0.2, "惊讶": 0.6}', settings={"distribution": "probabilities"})
    assert float(exported(tmp_path)["1", "surprise"]["model"]) == pytest.approx(0.75)


@pytest.mark.hub_model
@pytest.mark.parametrize("reuse", [True, False])
def test_likelihoods_are_those_of_whole_words(reuse):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name, question, words = (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "Name an emotion.",
        ("contempt", "contentment", "awe"),
    )
    tokenizer, network = (
        AutoTokenizer.from_pretrained(name),
        AutoModelForCausalLM.from_pretrained(name, dtype="float32"),
    )
    prompt = tokenizer.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True)[
        "input_ids"
    ]

    def likelihood(word):
        tokens = tokenizer.encode(word)
        with torch.no_grad():
            shares = network(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1].softmax(-1)
        return float(shares[range(len(tokens)), tokens].prod())

    request = roomread.Request(key="k", items=("k",), parts=(roomread.Text(question),), choices=words)
    (reply,) = open_model((network, tokenizer), reuse=reuse).answer([request])
    assert reply.likelihoods == pytest.approx({w: likelihood(w) + likelihood(w.title()) for w in words}, rel=1e-3)


def test_samples_share_one_prefill_and_likelihoods_make_a_distribution(data, tiny, tmp_path, work):
    def tokens(samples):
        options = {"inputs": "transcript", "max_tokens": 1, "out": tmp_path / str(samples)}
        roomread.run("emotion/recognition", data=data, model=tiny("llama"), settings={"samples": samples}, **options)
        return work(tmp_path / str(samples))["tokens_prefilled"]

    assert tokens(12) - tokens(2) == 3 * 10
    likelihoods = {"settings": {"distribution": "likelihoods"}, "out": tmp_path / "run"}
    with pytest.raises(InputError, match="gives no likelihoods"):
        roomread.run("emotion/recognition", data=data, model="baseline:random", **likelihoods)


def test_an_unknown_emotion_is_named_once_with_the_labels_and_without_a_far_guess(data):
    write_csv(data / "ratings.csv", [RATINGS, *(("d", 1, "recognition", f"r{n}", "awe, anxiety") for n in range(30))])
    with pytest.raises(
        InputError, match=r"(?s)row 2.*write one of amusement, anger, .*'anxiety' is in 30 cells"
    ) as caught:
        roomread.load_dataset("emotion", data)
    assert str(caught.value).count("unknown emotion") == 1


def test_every_bad_rating_is_named_at_once(data):
    rows = [
        ("d", 1, "recognition", "r1", "angre"),
        ("d", 9, "recognition", "r1", "awe"),
        ("e", 1, "recall", "r1", "awe"),
    ]
    write_csv(data / "ratings.csv", [RATINGS, *rows])
    pattern = (
        r"(?s)4 things.*ratings\.csv, row 2.*'angre'.*did you mean 'anger'.*row 3.*no utterance 9.*row 4.*'e'.*'recall'"
    )
    with pytest.raises(InputError, match=pattern):
        roomread.load_dataset("emotion", data)


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        *(
            ("**Anger**", "anger"),
            ("愤怒。", "anger"),
            ("He is not sad but angry.", "anger"),
            ("Awe\nNot anger.", "awe"),
        ),
        *(
            ("It could be pain or doubt. Answer: doubt", "doubt"),
            ('{"emotion": "pain"}', "pain"),
            ("我觉得是失望", "disappointment"),
        ),
        *((text, None) for text in ("", "anger, sadness", "awesome painting", "not anger", "Anger\nAwe", "<think>awe")),
    ],
)
def test_reading_a_label(reply, label):
    assert read_label(reply, STUDY_LABELS) == label


@pytest.mark.parametrize(
    ("reply", "shares"),
    [
        ("sad: 30%\nvery sad: 10%", [0.75, 0.25]),
        ('{"sad": 0.5, "very', None),
        ("sad: -1", None),
        ("sad", None),
        ("sad: 0", None),
    ],
)
def test_reading_probabilities(reply, shares):
    assert read_probabilities(reply, Labels.of(["sad", "very sad"])) == (shares and pytest.approx(shares))


@given(st.lists(st.integers(0, 100), min_size=16, max_size=16).filter(any), st.text())
def test_stated_numbers_are_read_back_and_no_text_breaks_a_parser(weights, text):
    stated = json.dumps(dict(zip(STUDY_LABELS.names, weights, strict=True)))
    assert read_probabilities(stated, STUDY_LABELS) == pytest.approx(np.array(weights) / sum(weights))
    assert read_label(text, STUDY_LABELS) in (None, *STUDY_LABELS.names)


def test_meld(shared, asked, tmp_path, clips):
    data = shared / "official" / "meld"
    rows = roomread.load_dataset("meld", data, split="test")
    assert (len(rows), len(set(rows["dialogue"])), sum(map(bool, rows["prediction"]))) == (1031, 128, 682)
    everyone = roomread.load_dataset("meld", data, config="all", split="test")
    assert len(everyone) == 2610
    assert roomread.load_dataset("meld", data / "older_encoding", split="test")["text"] == everyone["text"][:3]
    (folder := tmp_path / "MELD.Raw" / "output_repeated_splits_test").mkdir(parents=True)
    shutil.copy(clips / "base.mp4", folder / "dia0_utt1.mp4")
    requests, results = asked("emotion/recognition", data, "anger", media=tmp_path, limit=3, settings={"samples": 1})
    assert (list(requests), values(results)["top1"], results["data"]["kind"]) == (["0-1#1"], 1, "substitute")
    assert exported(tmp_path)["1", "anger"]["data"] == "substitute"
    with pytest.raises(InputError, match="MELD's labels"):
        asked("emotion/recognition", data, settings={"whose": "listener"})


@pytest.fixture(scope="module")
def alignment():
    return roomread.load_metric("emotion_alignment")


@pytest.mark.parametrize("seed", range(10))
def test_alignment_equals_scipy(alignment, seed):
    draw = np.random.default_rng(seed)
    model, people = (draw.multinomial(count, draw.dirichlet([1] * 4), 24) / count for count in (8, 16))
    options = {"labels": list("abcd"), "dialogues": [-1, *range(24)]}
    scores = alignment.compute(predictions=[None, *model], references=[people[0], *people], **options)
    assert scores["spearman"] == pytest.approx(stats.spearmanr(model.ravel(), people.ravel()).statistic)
    assert scores["pearson"] == pytest.approx(stats.pearsonr(model.ravel(), people.ravel()).statistic)
    assert scores["js_divergence"] == pytest.approx(np.mean(jensenshannon(model, people, base=2, axis=1) ** 2))
    for prefix, test in (("", stats.ttest_ind(model, people)), ("paired_", stats.ttest_rel(model, people))):
        expected = [test.statistic, stats.false_discovery_control(test.pvalue), *test.confidence_interval()]
        found = [[row[prefix + name] for row in scores["by_label"]] for name in ("t", "p", "low", "high")]
        np.testing.assert_allclose(found, expected, atol=1e-9)
    only = alignment.compute(predictions=model, references=people, labels=list("abcd"), only=["b"])
    assert only["pearson"] == pytest.approx(stats.pearsonr(model[:, 1], people[:, 1]).statistic)


def test_the_paired_test_gains_nothing_from_copies_within_a_dialogue(alignment):
    model, people = np.random.default_rng(0).dirichlet([1, 1], (2, 6))
    columns = {
        "predictions": model.repeat(5, 0),
        "references": people.repeat(5, 0),
        "dialogues": np.arange(6).repeat(5),
    }
    row = alignment.compute(**columns, labels=["a", "b"])["by_label"][0]
    assert row["paired_t"] == pytest.approx(stats.ttest_rel(model[:, 0], people[:, 0]).statistic)


def test_the_studys_table_follows_from_its_t_values(shared):
    from roomread.analysis.metrics import metric_file

    with (shared / "published" / "emotion_t_tests.csv").open() as file:
        printed = list(csv.DictReader(file))
    # Samples of 149 with an SD of 1, whose means differ by just what gives each printed t.
    people = np.tile(stats.zscore(np.arange(149), ddof=1)[:, None], 16)
    model = people + np.array([float(row["t"]) for row in printed]) * np.sqrt(2 / 149)
    rows = metric_file("emotion_alignment", "label_tests").compare(model, people, STUDY_LABELS.names, range(149))
    for row, expected in zip(rows, printed, strict=True):
        assert (row["emotion"], row["t"]) == (expected["emotion"], pytest.approx(float(expected["t"])))
        assert row["d"] == pytest.approx(float(expected["d"]), abs=0.006)
        assert row["p"] == pytest.approx(float(expected["p"]), abs=0.002)


def test_the_human_ceiling_is_what_as_many_other_raters_reach(asked, tmp_path):
    draw, names = np.random.default_rng(0), STUDY_LABELS.names
    truth = {(f"d{d}", u): draw.dirichlet([0.3] * 16) for d in range(8) for u in range(1, 11)}
    write_csv(tmp_path / "utterances.csv", [UTTERANCES[:4], *((*key, "AB"[key[1] % 2], "Hm") for key in truth)])
    votes = [(*key, "recognition", rater, draw.choice(names, p=p)) for key, p in truth.items() for rater in range(10)]
    write_csv(tmp_path / "ratings.csv", [RATINGS, *votes])

    def another_rater(request):
        dialogue, number = request.items[0].split("-")
        return request.random().choices(names, truth[dialogue, int(number)])[0]

    results = asked("emotion/recognition", tmp_path, another_rater, inputs="transcript")[1]
    model, halves, ceiling = (row["pearson"] for row in results["tables"]["human_ceiling"])
    assert halves["value"] < model["low"] < ceiling["value"] < model["high"]


@pytest.fixture(scope="module")
def agreement():
    return roomread.load_metric("rater_agreement")


def test_krippendorffs_published_example(agreement):
    # Krippendorff (2011), Computing Krippendorff's Alpha-Reliability: four observers and twelve units.
    observers = ("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
    scores = agreement.compute(
        ratings=[[None if c == "." else int(c) for c in unit] for unit in zip(*observers, strict=True)]
    )
    assert (round(scores["alpha"], 3), round(scores["alpha_ordinal"], 3)) == (0.743, 0.815)
    assert (scores["units"], scores["unanimity"]) == (11, 8 / 11)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc")), max_size=20))
def test_kappas_of_two_raters(agreement, pairs):
    first, second = zip(*pairs, ("a", "b"), strict=True)
    scores = agreement.compute(ratings=list(zip(first, second, strict=True)))
    assert scores["cohen_kappa"] == pytest.approx(cohen_kappa_score(first, second))
    # For two raters Fleiss' kappa is Scott's pi, which is Cohen's on the ratings taken both ways round.
    assert scores["kappa"] == pytest.approx(cohen_kappa_score(first + second, second + first))


def test_crema_d(shared, agreement):
    with (shared / "ratings" / "crema_d_votes.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    alphas = {}
    for mode in {row[1] for row in rows}:
        counts = np.array([row[2:] for row in rows if row[1] == mode], int)
        # Alpha by its definition: the share of pairs that disagree within a clip, over that among all votes.
        votes, totals = counts.sum(1), counts.sum(0)
        within = np.sum((votes**2 - (counts**2).sum(1)) / (votes - 1)) / votes.sum()
        overall = (votes.sum() ** 2 - np.sum(totals**2)) / (votes.sum() * (votes.sum() - 1))
        alphas[mode] = agreement.compute(counts=counts)["alpha"]
        assert alphas[mode] == pytest.approx(1 - within / overall)
    assert min(alphas, key=alphas.get) == "voice"
