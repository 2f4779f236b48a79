import gzip
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyneuro.dialogue import Dialogue, read_dialogues
from pyneuro.dialogue.corpus import as_dialogue
from tests.support import run_python

TURNS = [["Café ?", "Yes , please .", "Milk ?"], ["Hi", "Hello"]]
CLEAN = [Dialogue(tuple(turns), tuple(range(1, len(turns)))) for turns in TURNS]


def lines(records):
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in records) + "\n"


def messages(turns, role="role", content="content"):
    return [{role: "AB"[at % 2], content: turn} for at, turn in enumerate(turns)]


FORMS = {
    "lists": lines(TURNS),
    "turns": lines({"id": 1, "turns": turns} for turns in TURNS),
    "messages": lines({"messages": messages(turns)} for turns in TURNS),
    "bare messages": lines(messages(turns) for turns in TURNS),
    "capitals": lines({"Messages": messages(turns, "Role", "CONTENT")} for turns in TURNS),
    "from and value": lines({"conversations": messages(t, "from", "value")} for t in TURNS),
    "array": json.dumps(TURNS, indent=2),
    "array on one line": json.dumps([{"dialog": turns} for turns in TURNS]),
    "eou": "\n".join(" __eou__ ".join(turns) + " __eou__" for turns in TURNS),
    "eou between": "\n".join("__EOU__".join(turns) for turns in TURNS),
    "windows": "\ufeff\r\n" + lines(TURNS).replace("\n", "\r\n \r\n"),
    "colours": lines(TURNS).replace("Milk ?", r"\u001b[32mMilk\u001b[0m ?\u0000"),
    "decomposed": lines(TURNS).replace("é", "e\u0301").replace(" ,", " \u2028 ,"),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_clean_result(text, tmp_path):
    (tmp_path / "talk").write_bytes(text.encode())
    assert read_dialogues(tmp_path / "talk") == CLEAN


def test_archives_and_encodings(tmp_path):
    (tmp_path / "a.jsonl.GZ").write_bytes(gzip.compress(FORMS["lists"].encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("test/dialogues_act_test.txt", "1 2 1\n1 1\n")
        archive.writestr("test/dialogues_test.txt", FORMS["eou"])
    (tmp_path / "latin").write_text(FORMS["eou"], "cp1252")
    assert read_dialogues(tmp_path / "a.jsonl.GZ") == read_dialogues(tmp_path / "a.zip") == CLEAN
    assert read_dialogues(tmp_path / "latin", encoding="cp1252") == CLEAN
    with pytest.raises(ValueError, match="Name its encoding"):
        read_dialogues(tmp_path / "latin")


def test_only_the_assistant_is_imitated():
    record = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hi."},
        {"role": "User", "content": [{"type": "text", "text": "Weather?"}, {"type": "image"}]},
        {"role": "assistant", "tool_calls": []},
        {"role": "tool", "content": "{}"},
        {"role": "assistant", "content": "Sunny."},
        {"role": "user", "content": "Thanks."},
    ]
    assert as_dialogue(record) == Dialogue(("Hi. Weather?", "Sunny.", "Thanks."), (1,))


def test_an_empty_turn_does_not_make_a_speaker_answer_itself():
    assert as_dialogue(["Hi.", " ", "Anyone?", "Yes."]) == Dialogue(("Hi. Anyone?", "Yes."), (1,))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('["a", "b"', "JSON is broken at column 10"),
        ("Just words", "neither JSON nor"),
        ('["a", 5]', "turn 2 must be text"),
        ('{"prompt": "a"}', "no 'messages' or 'turns'"),
        ('[{"role": "user"}]', "no 'content'"),
        ('["a", "\\ud800"]', "lone surrogate"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_malformed_line_is_named(line, message, tmp_path):
    (tmp_path / "talk").write_text(f'["a", "b"]\n\n{line}\n["c", "d"]\n')
    with pytest.raises(ValueError, match=f"talk: In line 3, .*{message}"):
        read_dialogues(tmp_path / "talk")


@settings(max_examples=300)
@given(
    st.sampled_from(list(FORMS.values())),
    st.integers(0, 200),
    st.integers(0, 9),
    st.binary(max_size=4),
)
def test_a_damaged_file_is_read_or_refused(tmp_path, text, at, cut, junk):
    (tmp_path / "talk").write_bytes(text.encode()[:at] + junk + text.encode()[at + cut :])
    with suppress(ValueError):
        for one in read_dialogues(tmp_path / "talk"):
            assert all(turn == turn.strip() != "" for turn in one.turns)
            assert set(one.replies) <= set(range(1, len(one.turns)))


def test_daily_dialog(public_data):
    training, test = (
        read_dialogues(public_data / "dialogue" / f"{n}.zip") for n in ("train", "test")
    )
    assert (len(training), len(test)) == (11_118, 1000)
    exact, known = set(training), {one.fingerprint() for one in training}
    repeated = [one for one in test if one in exact]
    assert len(repeated) == 93
    assert all(one.fingerprint() in known for one in repeated)


def test_the_reader_and_the_scores_need_no_torch():
    code = """
        import sys
        from pyneuro.dialogue import embedding_scores, read_dialogues
        print(embedding_scores(["a"], ["a"], {"a": [1.0]})["greedy"], "torch" in sys.modules)
    """
    assert run_python(code) == "1.0 False\n"
