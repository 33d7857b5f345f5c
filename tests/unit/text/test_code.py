import pytest

from rewardsmith.text.code import description

BODY = "int size(List<String> words) {\n    return words.size();\n}"


@pytest.mark.parametrize(
    "comment",
    [
        "Count the words in the given list.",
        "统计给定列表中的单词数量。",
        "दी गई सूची में शब्दों की गिनती करें।",
        "Count the words that are longer than the\n// given limit.",
    ],
    ids=["English", "no spaces", "vowel signs", "a short last line"],
)
def test_a_programs_description_is_its_comment_in_the_same_place(comment):
    text = f"// {comment}\n{BODY}"

    found = description(text)

    assert found.rstrip() == f"   {comment}".replace("//", "  ")
    assert len(found) == len(text)


def test_prose_and_bare_code_have_no_description():
    assert description("First line of a poem.\nSecond line.\nThird and last line.") is None
    assert description(BODY) is None
