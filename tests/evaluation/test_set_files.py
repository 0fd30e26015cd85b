"""Files of rated pairs and of analogies, as users have them."""

import pytest

from wordvane import WordvaneError
from wordvane.evaluation.sets import read_set

PAIRS = [["cat", "dog"], ["café", "tea"], ["#love", "nan"], ["don't", "1984"]]
RATINGS = [7.5, 1.25, 9, -0.5]
QUESTIONS = [["man", "woman", "king", "queen"], ["cat", "cats", "dog", "dogs"]]


def pairs(form, head="", comma=False):
    ratings = [str(rating).replace(".", "," if comma else ".") for rating in RATINGS]
    return head + "".join(
        form.format(a=a, b=b, r=r, n=n) for n, ((a, b), r) in enumerate(zip(PAIRS, ratings, strict=True))
    )


@pytest.mark.parametrize(
    "text",
    [
        pairs("{a}\t{b}\t{r}\n"),
        pairs("{a}\t{b}\t{r}\r\n", "\ufeffWord 1\tWord 2\tHuman (mean)\r\n"),
        pairs("{a},{b},{r}\r", "word1,word2,score\r"),
        pairs("{a}, {b}, {r},,\n,,,,\n", "My ratings,,,,\n,,,,\nfirst, second, how alike,,\n"),
        pairs("{a};{b};{r}\n", "sep=;\nWort 1;Wort 2;Ähnlichkeit\n", comma=True),
        pairs('"{a}","{b}","{r}"\n', comma=True),
        pairs("{a}   {b} {r}\n\n", "# rated by us\n"),
        pairs("{a} {b} {r}\n", "Word 1 Word 2 Score\n"),
        pairs("{a} {b} {r}\n", comma=True),
        pairs("{a} {b} {r} 3,5 2,25\n", comma=True),
        pairs("{a}|{b}|{r}\n"),
        pairs("{n},{a},{b},{r}\n", ",word1,word2,similarity\n"),
        pairs("{a},{b},{r}\n", "0,1,2\n"),
        pairs("{r},{a},{b}\n", "score,word1,word2\n"),
        pairs("{a}\t{b}\tN\t{r}\t4.{n}\n"),
        pairs("{a}\t{b}\t{r}\t7\t{n}\n"),
        pairs("{a};{b};{r};note {n}, with a comma\n"),
        pairs("p{n},{a},{b},1{n},0.{n},{r}\n", "id,term1,term2,frequency,sd_score,mean_rating\n"),
        pairs('{n}\t{a}\tn\t{b}\tv\t"a long context, {n} of many\t{r}\n'),
    ],
)
def test_rated_pairs_in_any_layout(write, text):
    test = read_set(write(text))
    assert (test.pairs, test.ratings) == (PAIRS, RATINGS)


@pytest.mark.parametrize(
    ("text", "sections"),
    [
        (": family\nman woman king queen\n: gram8-plural\ncat cats dog dogs", ["family", "gram8-plural"]),
        (":family,,,\nman,woman,king,queen\n: more words,,,\ncat,cats,dog,dogs", ["family", "more words"]),
        ("man\twoman\tking\tqueen\r\ncat\tcats\tdog\tdogs\r\n", ["set", "set"]),
        ("Our questions\na;b;c;d\nman;woman;king;queen\ncat;cats;dog;dogs\n", ["set", "set"]),
        (",type,word1,word2,word3,target\n0,x,man,woman,king,queen\n1,y,cat,cats,dog,dogs\n", ["x", "y"]),
    ],
)
def test_analogies_in_any_layout(write, text, sections):
    test = read_set(write(text))
    assert (test.questions, test.sections) == (QUESTIONS, sections)


def test_items_may_be_numbers(write):
    assert read_set(write("10 20 0.5\n10 30 4\n")).pairs == [["10", "20"], ["10", "30"]]
    assert read_set(write(": ids\n1 2 3 4\n")).questions == [["1", "2", "3", "4"]]


def test_columns_settle_what_is_unclear(write):
    path = write(pairs("{a},{b},0.{n},{r}\n", "left,right,anna,ben\n"))
    with pytest.raises(WordvaneError, match=r"which column holds the rating.*--columns"):
        read_set(path)
    assert read_set(path, columns=["left", "right", "Ben"]).ratings == RATINGS
    assert read_set(path, columns=["1", "2", "4"]).ratings == RATINGS
    with pytest.raises(WordvaneError, match="no column 'eve'"):
        read_set(path, columns=["1", "2", "eve"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no questions"),
        (": only a section\n", "no questions"),
        ("cat\ndog\n", "line 1: expected four words"),
        (pairs("{a},{b},{r}\n") + "sun,moon,high\n", "line 5: the rating in column 3 is 'high'"),
        (pairs("{a},{b},{r}\n", "word1,word2,score\nsun,moon,high\n"), "line 2: the rating"),
        (pairs("{a},{b},{r}\n", "sun,moon,N/A\n"), "line 1: the rating"),
        (pairs("{a},{b},{r}\n", "sun,moon,\n"), "line 1: expected two words and a rating"),
        (pairs("{a},{b},{r}\n", comma=True), "unclear"),
        (pairs("{a},{b},{r}\n", "word1,word2,score\n", comma=True), "separates columns or decimals"),
        ("sun,moon,3\nsea,sky,4\nday,night,4,5\n", "separates columns or decimals"),
        (pairs("{a} {b} {r}\n") + "new york city 8\n", "line 5"),
        (": s\na b c d\ne f g h\ni j k\n", "line 4: expected four words"),
    ],
)
def test_a_faulty_or_ambiguous_file_names_the_cause(write, text, cause):
    with pytest.raises(WordvaneError, match=cause):
        read_set(write(text))


@pytest.mark.parametrize(
    ("name", "size", "first"),
    [
        ("wordsim353.csv", 353, ["love", "sex", 6.77]),
        ("SimLex-999.txt", 999, ["old", "new", 1.58]),
        ("MEN_dataset_natural_form_full", 3000, ["sun", "sunlight", 50]),
        ("rw.txt", 2034, ["squishing", "squirt", 5.88]),
        ("scws-ratings.txt", 2003, ["Brazil", "nut", 1.1]),
    ],
)
def test_published_sets(data, name, size, first):
    test = read_set(data / "eval" / name)
    assert (len(test.pairs), [*test.pairs[0], test.ratings[0]]) == (size, first)


@pytest.mark.parametrize(
    "text",
    [
        pairs("{n},{a},{b},{r}\n", ",word1,word2,similarity\n") + "4,,,\n",
        pairs(",,{a},{b},{r}\n", ",,,,\n,,word1,word2,score\n"),
        pairs("{a},{b},{r}\n", "word1,word2,score\n") + "Average,,4.3\n,,17.25\nword1,word2,score\n\x1a",
        pairs('="{a}";\u200b{b}\xa0;{r};;\n', comma=True),
        pairs("{r},{b},{a}\n", "score,word2,word1\n"),
    ],
)
def test_the_debris_of_spreadsheets_is_left_out(write, text):
    test = read_set(write(text))
    assert (test.pairs, test.ratings) == (PAIRS, RATINGS)


@pytest.mark.parametrize(
    "text",
    [
        "cat\tcats\nox\toxen/oxes\n",
        "cat cats\r\nox oxen/oxes",
        "Plurals,,\nword1,word2,\ncat,cats,\n,,\nox,oxen/oxes,\n",
    ],
)
def test_analogies_given_as_pairs(write, text):
    assert read_set(write(text)).questions == [["cat", "cats", "ox", "oxen/oxes"], ["ox", "oxen/oxes", "cat", "cats"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cat\tcats\n", "needs two"),
        ("cat\tcats\ndog\tdogs\nox\n", "line 3: expected a pair"),
        ("word1,word2,score\ncat,dog,\nsun,moon,\nsea,sky,\n", "give each its rating"),
        ("the 70\nof 52\n", "expected four words"),
        ("".join(f"a{n} b{n}\n" for n in range(1001)), "at most 1,000"),
    ],
    ids=range(5),
)
def test_two_columns_that_are_no_analogies(write, text, cause):
    with pytest.raises(WordvaneError, match=cause):
        read_set(write(text))
