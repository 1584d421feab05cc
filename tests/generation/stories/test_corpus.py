import pandas as pd
import pytest

from evalsuite.core.errors import InputError
from generation.stories.corpus import (
    PARTS,
    Story,
    read_prompts,
    read_stories,
    split_stories,
    unseen_prompts,
)
from generation.stories.folder import StoryFolder
from generation.stories.notation import Example
from generation.stories.preparing import prepare

STORIES = [Story("It's the end.", "Run.\n\nShe didn't."), Story("A café opens", "Tom ate.")]


def write_pair(folder, sources, targets):
    (folder / "train.wp_source").write_text(sources, encoding="utf-8")
    (folder / "train.wp_target").write_text(targets, encoding="utf-8")


def test_writingprompts_files_and_a_table_give_the_same_stories(tmp_path):
    write_pair(
        tmp_path,
        "[ WP ] It 's the end .\r\n\r\n[ EU ] A café opens\r\n",
        "Run . <newline> <newline> She did n't .\n\nTom ate .\n",
    )
    table = pd.DataFrame(
        {"Story": [s.text for s in STORIES], "Prompt": [s.prompt for s in STORIES]}
    )
    table.to_csv(tmp_path / "tales.csv", sep=";", encoding="cp1252")

    for given in ("", "train.wp_source", "train.wp_target", "tales.csv"):
        assert read_stories([tmp_path / given]) == STORIES
    assert read_stories([tmp_path, tmp_path / "tales.csv"]) == STORIES


def test_one_prompt_spelt_two_ways_is_one_prompt_and_stories_are_cut(tmp_path):
    write_pair(tmp_path, "[ WP ] It 's the end .\n[wp] it’s  the END\n", "word " * 1200 + "\nB\n")

    first, second = read_stories([tmp_path])

    assert first.prompt == second.prompt
    assert len(first.text.split()) == 1000


@pytest.mark.parametrize(
    ("sources", "targets", "message"),
    [("a\nb\n", "x\n", "has 2 lines, but"), ("a\nb\nc", "x\n\nz", "wp_target, line 2 is empty")],
)
def test_files_that_do_not_line_up_are_refused(tmp_path, sources, targets, message):
    write_pair(tmp_path, sources, targets)

    with pytest.raises(InputError, match=message):
        read_stories([tmp_path])


def test_a_table_needs_its_columns_or_their_names(tmp_path):
    (path := tmp_path / "tales.csv").write_text("idea,tale\nA cat,It sat.\n")

    with pytest.raises(InputError, match=r"no prompt column .* It has 'idea', 'tale'"):
        read_stories([path])
    assert read_stories([path], prompt_column="idea", story_column="tale") == [
        Story("A cat", "It sat.")
    ]


def test_prompts_come_from_lines_or_a_column_and_once_each(tmp_path):
    (tmp_path / "p.txt").write_text("\ufeffOne, two\n\nOne,  two\nThree\n", encoding="utf-8")
    (tmp_path / "p.csv").write_text('id,Prompt\n1,"One, two"\n2,Three\n3,Three\n')

    assert (
        read_prompts(tmp_path / "p.txt")
        == read_prompts(tmp_path / "p.csv")
        == ["One, two", "Three"]
    )
    write_pair(tmp_path, "[ WP ] It 's the end .\n", "")
    assert read_prompts(tmp_path / "train.wp_source") == ["It's the end."], "as in training"


def test_replaced_plots_must_be_texts_and_no_part_may_be_empty(tmp_path):
    (folder := StoryFolder(tmp_path)).data.mkdir()
    folder.test_prompts.touch()
    good = b'{"prompt": "a", "plot": "b", "story": "c"}\r\n'
    folder.part("train").write_bytes(b"\xef\xbb\xbf" + good + b"\r\n")
    assert folder.examples("train") == [Example("a", "b", "c")]

    for content, message in [
        (good + good.replace(b'"b"', b"null"), "line 2 is not"),
        (good.replace(b'"b"', b'"caf\xe9"'), "line 1 is not"),
        (b"\n", "is empty"),
    ]:
        folder.part("train").write_bytes(content)
        with pytest.raises(InputError, match=message):
            folder.examples("train")


def test_the_split_has_the_papers_shares_and_no_prompt_in_two_parts():
    stories = [Story(f"prompt {n % 200}", f"story {n}") for n in range(700)]

    parts = split_stories(stories)

    assert {part: len({s.prompt for s in own}) / 2 for part, own in parts.items()} == PARTS
    assert sum(map(len, parts.values())) == 700
    assert set(split_stories(stories[::-1])["test"]) == set(parts["test"])
    assert split_stories(stories, seed=1)["test"] != parts["test"]
    with pytest.raises(InputError, match="19 distinct prompts"):
        split_stories(stories[:19])


def test_test_prompts_that_only_reword_a_training_prompt_are_left_out(english):
    parts = {part: [] for part in PARTS} | {
        "train": [Story("The aliens invade a farm.", "")],
        "test": [Story("Aliens invade the farm", ""), Story("Aliens invade the moon", "")],
    }

    assert unseen_prompts(parts) == ["Aliens invade the moon"]


def test_preparing_resumes_and_never_mixes_two_splits(english, tmp_path):
    stories = [Story(f"Tale {n}", f"Ann found {n} coins. She smiled.") for n in range(20)]
    straight, resumed = StoryFolder(tmp_path / "straight"), StoryFolder(tmp_path / "resumed")
    counts = prepare(stories, straight)

    def stop(done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prepare(stories, resumed, progress=stop)
    with pytest.raises(InputError, match="generate prepare"):
        resumed.examples("train")
    with resumed.part("train").open("a") as file:
        file.write('{"prompt": "half a li')
    done = []
    prepare(stories, resumed, progress=lambda count, total: done.append(count))

    assert done == list(range(6, 21))
    assert [counts[part] for part in PARTS] == [13, 2, 2, 2, 1]
    assert resumed.examples(*PARTS) == straight.examples(*PARTS)
    with pytest.raises(InputError, match="Name a new folder"):
        prepare(stories, straight, seed=1)


def test_the_hanna_stories_are_read(reference_data):
    files = [
        reference_data / "hanna" / name
        for name in ("writingprompts.jsonl", "hanna_llm_stories.csv")
    ]

    stories = read_stories(files)

    assert (len(stories), len({story.prompt for story in stories})) == (672, 96)
