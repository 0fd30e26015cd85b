"""Small programs print the same under gensim and under `wordvane.gensim`. Only their imports differ."""

import contextlib
import io
import re
import textwrap

import pytest
from support import planted_lines, require_module

PRELUDE = """
import copy, pickle
import numpy as np
from gensim.models import Doc2Vec, FastText, KeyedVectors, Phrases, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from gensim.models.fasttext import load_facebook_model, load_facebook_vectors
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases
from gensim.models.word2vec import LineSentence, PathLineSentences, Text8Corpus
from gensim.utils import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP, simple_preprocess

def rounded(value):
    if isinstance(value, (list, tuple, np.ndarray)):
        return [rounded(item) for item in value]
    return round(float(value), 3) + 0.0 if isinstance(value, (float, np.floating)) else value

def show(*values):
    print(*map(rounded, values))

def fails(kind, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind:
        print("failed with", kind.__name__)

def groups_found(kv):
    return all(kv.most_similar(word, topn=1)[0][0][:2] == word[:2] for word in kv.index_to_key)

words = [f"w{row}" for row in range(40)]
kv = KeyedVectors(6)
kv.add_vectors(words, np.random.default_rng(0).standard_normal((40, 6)))
"""

PROGRAMS = {
    "vocabulary": """
        text = [line[:n] for n, line in enumerate(lines[:12])] + [["The", "the", "THE!"]] * 2
        every = {"min_count": 1}
        for options in [{}, {"min_count": 2}, every | {"max_final_vocab": 9}, every | {"sorted_vocab": 0}]:
            model = Word2Vec(vector_size=4, **options)
            model.build_vocab(text)
            print(model, model.wv.key_to_index, model.corpus_count, model.corpus_total_words, model.effective_min_count)
        model.build_vocab(lines[20:24], update=True)
        print([(word, int(model.wv.get_vecattr(word, "count"))) for word in model.wv.index_to_key], model.corpus_count)
        print(model.wv.vectors.shape, model.wv.vectors.dtype, model.syn1neg.shape, model.syn1neg.any())
        rule = lambda word, count, least: {"The": RULE_KEEP, lines[5][0]: RULE_DISCARD}.get(word, RULE_DEFAULT)
        model = Word2Vec(min_count=3)
        model.scan_vocab(text)
        print(model.prepare_vocab(trim_rule=rule), model.wv.index_to_key)
    """,
    "integer tokens get no defaults for items": """
        model = Word2Vec([[700, 52, 52], [52, 900, 700]] * 2 + [[52, 811]], vector_size=4)
        print(model.wv.key_to_index, model.window, model.sample, model.ns_exponent, model.epochs)
        print(Word2Vec([[1.5, 2.5, 1.5]] * 5, vector_size=4).wv.index_to_key)
    """,
    "training": """
        for options in [{}, {"sg": 1}, {"hs": 1, "negative": 0}, {"sg": 1, "hs": 1}, {"window": 999_999}]:
            model = Word2Vec(lines, vector_size=16, sample=0, workers=1, **options)
            print(groups_found(model.wv), model.train_count, model.wv["g1w1"].dtype)
        print(model.train(lines, total_examples=len(lines), epochs=2), model.epochs, model.train_count)
        print({word[:2] for word, _ in model.predict_output_word(["g2w1", "g2w2", "g2w3"], topn=3)})
        print(model.train([["hello", "world"]], total_examples=1, epochs=1), model.predict_output_word(["hello"]))
    """,
    "a loop of epochs with its own rates": """
        model = Word2Vec(vector_size=16, sample=0, alpha=0.025, min_alpha=0.025, workers=1)
        model.build_vocab(lines)
        matrix = model.wv.vectors
        for _ in range(5):
            model.train(lines, total_examples=model.corpus_count, epochs=1)
            model.alpha -= 0.004
            model.min_alpha = model.alpha
        show(groups_found(model.wv), model.alpha, matrix is model.wv.vectors, model.train_count)
    """,
    "callbacks": """
        class Log(CallbackAny2Vec):
            losses = [0]
            def on_train_begin(self, model): print("begin")
            def on_epoch_begin(self, model): self.before = model.wv.vectors.copy()
            def on_epoch_end(self, model):
                self.losses.append(model.get_latest_training_loss())
                print("moved", not np.array_equal(self.before, model.wv.vectors))
            def on_train_end(self, model): print("end", model.train_count)
        Word2Vec(lines, vector_size=8, sg=1, sample=0, epochs=3, compute_loss=True, callbacks=[Log()], workers=1)
        first, _, last = np.diff(Log.losses)
        print(first > last > 0, 50_000 < last < 200_000)
    """,
    "pretrained and locked vectors": """
        model = Word2Vec(vector_size=8, sample=0, workers=1)
        model.build_vocab(lines)
        model.wv.vectors[:2] = 0.25
        model.wv.vectors_lockf = np.ones(len(model.wv), np.float32)
        model.wv.vectors_lockf[0] = 0
        model.train(lines, total_examples=model.corpus_count, epochs=1)
        print((model.wv.vectors[:2] == 0.25).all(axis=1))
    """,
    "saving and training on": """
        model = Word2Vec(lines[:20], vector_size=16, sample=0, epochs=1, min_count=1, workers=1)
        model.note = {"made": ["here", 1]}
        for name in ["a.model", "a.bin", "a.model.gz"]:
            model.save(name)
            loaded = Word2Vec.load(name)
            print(loaded, loaded.note, np.array_equal(loaded.syn1neg, model.syn1neg), loaded.wv.key_to_index)
        loaded.build_vocab(lines, update=True)
        loaded.train(lines, total_examples=loaded.corpus_count, epochs=5)
        loaded.wv.save("a.kv")
        print(groups_found(KeyedVectors.load("a.kv", mmap="r")), type(KeyedVectors.load("a.model")).__name__)
        print(groups_found(pickle.loads(pickle.dumps(loaded)).wv), groups_found(copy.deepcopy(loaded.wv)))
        fails(AttributeError, Word2Vec.load, "a.kv")
        fails(FileNotFoundError, Word2Vec.load, "missing.model")
    """,
    "queries": """
        show(kv.most_similar("w1"), kv.most_similar(["w1", "w2"], "w3", topn=4), kv.most_similar(3, topn=2))
        show(kv.most_similar([("w1", 2.0), kv["w2"]], [("w3", -0.5)], topn=4), kv.most_similar("w1", topn=None))
        show(kv.most_similar("w1", restrict_vocab=5), kv.most_similar("w9", clip_start=8, clip_end=12))
        show(kv.most_similar(np.arange(6.0), topn=3), kv.similar_by_word("w2", 2), kv.similar_by_vector(kv["w2"], 2))
        show(kv.most_similar_cosmul(["w1", "w2"], ["w3"], topn=4), kv.most_similar_cosmul("w1", topn=None))
        show(kv.similarity("w1", "w2"), kv.distance("w1", 2), kv.distances("w1"), kv.distances(kv["w1"], ["w2", "w3"]))
        show(kv.n_similarity(["w1", "w2", "zebra"], ["w3"]), kv.relative_cosine_similarity("w1", "w2"))
        show(kv.rank("w1", "w2"), kv.closer_than("w1", "w2"), kv.most_similar_to_given("w1", words[5:]))
        show(kv.doesnt_match(words[:5] + ["zebra"]), kv.rank_by_centrality(words[:5]))
        show(kv.get_mean_vector(["w1", "zebra", "w2"], [1, 5, -2]), kv.get_mean_vector(["zebra"]))
        show(kv.get_mean_vector(words, pre_normalize=False, post_normalize=True), kv.get_normed_vectors()[3])
        show(kv[["w1", 2]], kv.get_vector("w1", norm=True), kv.cosine_similarities(kv["w1"], kv.vectors[:3]))
        print(kv, 39 in kv, 40 in kv, "W1" in kv, kv.get_index("zebra", -1), type(kv.similarity("w1", "w2")))
        fails(KeyError, kv.most_similar, "zebra")
        fails(ValueError, kv.most_similar)
        fails(ValueError, kv["w1"].fill, 0)
        fails(AttributeError, getattr, kv, "vocab")
    """,
    "word mover's distance": """
        show(kv.wmdistance(["w1", "w2", "w2", "zebra"], ["w3", "w1"]), kv.wmdistance(["w1"], ["w2"], norm=False))
        show(kv.wmdistance(["w1"], ["zebra"]))
    """,
    "changing vectors": """
        kv["w1"], kv["new"] = np.ones(6), np.arange(6.0)
        kv.add_vectors(["w2", "newer"], np.full((2, 6), -1.0))
        kv.set_vecattr("w3", "colour", "red")
        show(kv[["w1", "w2", "new", "newer"]], kv.index_to_key[-3:], kv.get_vecattr("w3", "colour"))
        kv.vectors[5] = kv["w6"] * 3
        kv.fill_norms(force=True)
        show(kv.most_similar("w6", topn=2), kv.norms[:7], kv.vectors_for_all(["w2", "zebra", "w1", "w2"]).key_to_index)
        kv.unit_normalize_all()
        room = KeyedVectors(6, count=2)
        show(kv.vectors[:2], room.add_vector("a", kv["w1"]), room.index_to_key, room.vectors)
    """,
    "word2vec files": """
        for row, word in enumerate(words):
            kv.set_vecattr(word, "count", row % 7)
        kv.save_word2vec_format("v.txt", "v.vocab", prefix="é")
        print(open("v.txt", encoding="utf-8").read(), open("v.vocab", encoding="utf-8").read())
        print(KeyedVectors.load_word2vec_format("v.txt", "v.vocab").expandos["count"])
        kv.save_word2vec_format("v.bin.gz", binary=True)
        some = KeyedVectors.load_word2vec_format("v.bin.gz", binary=True, limit=3, datatype=np.float16)
        print(some.key_to_index, some.vectors, some.expandos["count"], some.vectors.flags.writeable)
        kv.save_word2vec_format("glove.txt", write_header=False)
        print(KeyedVectors.load_word2vec_format("glove.txt", no_header=True))
        open("broken.txt", "wb").write(b"2 2\\ncaf\\xc3 1.0 2.0\\ntea 3.0 4.0\\n")
        print(KeyedVectors.load_word2vec_format("broken.txt", unicode_errors="ignore").index_to_key)
        fails(UnicodeDecodeError, KeyedVectors.load_word2vec_format, "broken.txt")
    """,
    "evaluation": """
        rng = np.random.default_rng(1)
        with open("analogies.txt", "w") as file:
            for section in ["one", "two"]:
                print(":", section, file=file)
                for _ in range(8):
                    a, b, c, d = rng.choice(words, 4, replace=False)
                    print(a.upper(), b, c, d, "\\n", a, b, c, kv.most_similar([b, c], [a])[0][0], file=file)
            print("w1 w2 w3 zebra", file=file)
        with open("pairs.tsv", "w") as file:
            file.write("# rated\\n" + "".join(f"w{n}\\tW{n + 20}\\t{rng.random()}\\n" for n in range(25)))
        for options in [{}, {"dummy4unknown": True}, {"restrict_vocab": 30}]:
            print(kv.evaluate_word_analogies("analogies.txt", **options))
            pearson, spearman, unknown = kv.evaluate_word_pairs("pairs.tsv", **options)
            show(*pearson, *spearman, unknown)
        print(kv.evaluate_word_analogies("analogies.txt", case_insensitive=False))
    """,
    "fastText": """
        model = FastText(lines, vector_size=16, sample=0, bucket=5000, workers=1)
        wv = model.wv
        print(model, groups_found(wv), "g1w77" in wv, wv.has_index_for("g1w77"), wv.most_similar("g1w77")[0][0][:2])
        model.build_vocab([["g1w77", "g1w1"]] * 5, update=True)
        model.train([["g1w77", "g1w1"]] * 5, total_examples=5, epochs=1)
        model.save("f.model")
        loaded = FastText.load("f.model").wv
        print(len(loaded), np.allclose(loaded["unheard"], wv["unheard"]), loaded.vectors_ngrams.shape)
        loaded.adjust_vectors()
        print(np.allclose(loaded.vectors, wv.vectors, atol=1e-5), np.allclose(loaded["g3w"], wv["g3w"]))
        fails(KeyError, FastText(lines[:50], vector_size=4, max_n=0).wv.get_vector, "unheard")
    """,
    "Doc2Vec": """
        topic = lambda line: max({word[:2] for word in line}, key=[word[:2] for word in line].count)
        documents = [TaggedDocument(line, [n, topic(line)]) for n, line in enumerate(lines[:200])]
        for options in [{}, {"cbow_mean": 0}, {"dm": 0}, {"dm": 0, "dbow_words": 1}]:
            model = Doc2Vec(documents, vector_size=16, sample=0, epochs=20, workers=1, **options)
            nearest = model.dv.most_similar([model.infer_vector([f"g2w{n}" for n in range(10)])], clip_end=200)[0][0]
            print(model, model.dv.key_to_index, len(model.dv), topic(lines[nearest]), model.dbow)
        model.save("d.model")
        loaded = Doc2Vec.load("d.model")
        print(groups_found(loaded.wv), topic(lines[loaded.dv.most_similar("g1", clip_end=200)[0][0]]), documents[0])
        loaded.save_word2vec_format("d.txt", doctag_vec=True)
        print(open("d.txt").readline(), "*dt_g1" in open("d.txt").read())
        fails(TypeError, model.infer_vector, "a text")
    """,
    "phrases": """
        text = [simple_preprocess(line) for line in [
            "The Bank of England is in the City of London", "the bank of england and new york", "of new york in a",
            "New York is a city", "to the city of London", "a bank in New York", "",
        ] * 3]
        for options in [{}, {"connector_words": ENGLISH_CONNECTOR_WORDS}, {"scoring": "npmi", "threshold": 0.7}]:
            phrases = Phrases(text[:9], **{"min_count": 2, "threshold": 1, **options})
            phrases.add_vocab(text[9:])
            print(phrases, phrases.vocab, phrases.corpus_word_count, list(phrases[text[:7]]), phrases[text][1])
            phrases.freeze().save("p.model")
            frozen = FrozenPhrases.load("p.model")
            show(frozen, list(frozen.phrasegrams.items()), list(frozen.find_phrases(text).items()))
            show(list(frozen.analyze_sentence(text[0])), len(frozen[text]))
        print(Word2Vec(frozen[text], vector_size=4).wv.index_to_key)
    """,
    "reading text": """
        print(simple_preprocess("Ça va, l'été 2024? _x ab_c x9yz " + "a" * 16))
        print(simple_preprocess(b"Caf\\xc3\\xa9", True))
        open("t.txt", "w", encoding="utf-8").write("The cat,  sat\\n\\non\\tthe é mat\\r\\n" + "x y " * 12_000)
        print(list(LineSentence("t.txt", max_sentence_length=3, limit=3)), len(list(PathLineSentences("t.txt"))))
        print(list(Text8Corpus("t.txt", 5))[:2], list(TaggedLineDocument("t.txt"))[:3])
        for source in [{"sentences": LineSentence("t.txt")}, {"corpus_file": "t.txt"}]:
            model = Word2Vec(**source, vector_size=4, min_count=1, epochs=1)
            print(model.wv.index_to_key, model.corpus_count, model.corpus_total_words)
    """,
    "mistakes": """
        model = Word2Vec()
        fails(RuntimeError, model.train, lines, total_examples=1, epochs=1)
        fails(RuntimeError, Word2Vec, [])
        fails(RuntimeError, Word2Vec, [["too", "rare"]])
        fails(RuntimeError, model.build_vocab, lines, update=True)
        model.build_vocab(lines)
        fails(ValueError, model.train, lines, epochs=1)
        fails(ValueError, model.train, lines, total_examples=1)
        fails(TypeError, model.train, total_examples=1, epochs=1)
        fails(TypeError, Word2Vec, lines, size=10)
        fails(ValueError, Word2Vec, lines, negative=0)
    """,
}


def output(program, library, folder, **given):
    code = re.sub(r"^from gensim", f"from {library}", PRELUDE + textwrap.dedent(program), flags=re.MULTILINE)
    (place := folder / library).mkdir()
    with contextlib.chdir(place), contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, {"__name__": "program", "lines": planted_lines(lines=600), **given})
    return printed.getvalue()


def assert_same(program, folder, **given):
    require_module("gensim")
    theirs = output(program, "gensim", folder, **given)
    assert theirs
    assert output(program, "wordvane.gensim", folder, **given).splitlines() == theirs.splitlines()


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_print_the_same(name, tmp_path):
    if "wmdistance" in PROGRAMS[name]:
        require_module("ot")
    assert_same(PROGRAMS[name], tmp_path)


def test_files_that_gensim_saved_give_the_same_answers(planted, tmp_path):
    models = require_module("gensim.models")
    options = {"vector_size": 8, "sample": 0, "workers": 1, "epochs": 3}
    documents = [models.doc2vec.TaggedDocument(line, [n, line[0]]) for n, line in enumerate(planted[:50])]
    ngrams, phrases = models.FastText(planted, bucket=500, **options), models.Phrases(planted, 2, 0.9)
    models.Word2Vec(planted, sg=1, hs=1, window=3, **options).save(str(tmp_path / "w"), sep_limit=0)
    models.Doc2Vec(documents, **options).save(str(tmp_path / "d"))
    ngrams.save(str(tmp_path / "f"))
    models.fasttext.save_facebook_model(ngrams, str(tmp_path / "f.bin"))
    phrases.save(str(tmp_path / "p"))
    phrases.freeze().save(str(tmp_path / "frozen"))
    program = """
        model = Word2Vec.load(f"{saved}/w")
        show(model, model.sg, model.hs, model.window, model.corpus_count, model.wv.most_similar("g1w1", topn=3))
        show(model.predict_output_word(["g1w1"], 3), np.sign(np.diff(model.score([lines[0], lines[0][:3]]))))
        model.train(lines, total_examples=len(lines), epochs=1)
        print(groups_found(model.wv))
        for model in [FastText.load(f"{saved}/f"), load_facebook_model(f"{saved}/f.bin")]:
            show(model.wv[["g1w1", "unheard"]], model.wv.vectors_vocab[3], model.syn1neg[3], model.window, model.epochs)
            model.train(lines, total_examples=len(lines), epochs=1)
            print(groups_found(model.wv))
        show(load_facebook_vectors(f"{saved}/f.bin").most_similar("g2w", topn=3))
        model = Doc2Vec.load(f"{saved}/d")
        show(model.dm, model.dv.index_to_key, model.dv.key_to_index, model.dv.most_similar(3, topn=3))
        print(model, model.infer_vector(lines[0]).any())
        model.train([TaggedDocument(lines[0], [0])], total_examples=1, epochs=1)
        show(list(Phrases.load(f"{saved}/p")[lines[:20]]), list(FrozenPhrases.load(f"{saved}/frozen")[lines[:20]]))
    """
    assert_same(program, tmp_path, saved=tmp_path)
