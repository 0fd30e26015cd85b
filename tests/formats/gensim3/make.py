"""Write the files in this folder from made-up text. Run it here with gensim 3.8.3, which needs Python 3.8 or older."""

import json
import random

from gensim.models import Doc2Vec, FastText, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument

WORDS = ["blick", "dax", "wug", "fép", "зуб", "toma"]


class Logger(CallbackAny2Vec):
    def on_epoch_end(self, model):
        self.model, self.seen = model, {("epoch", 1): {1, 2}}


def length(text):
    return len(text)


def keep(*_):
    return 2


def rows(keyed, keys):
    return [[key, keyed[key].tolist()] for key in keys]


if __name__ == "__main__":
    rng = random.Random(0)
    text = [rng.choices(WORDS, range(6, 0, -1), k=8) for _ in range(30)]
    common = {"size": 4, "min_count": 1, "workers": 1, "sample": 0, "window": 3}
    tagged = [TaggedDocument(line, [["first", "second", 0, 1][place % 4]]) for place, line in enumerate(text)]
    models = {
        "skipgram.model": Word2Vec(text, sg=1, callbacks=[Logger()], hashfxn=length, trim_rule=keep, **common),
        "tree.model.gz": Word2Vec(text, hs=1, negative=0, **common),
        "fasttext.model": FastText(text, bucket=20, **common),
        "doc2vec.model": Doc2Vec(tagged, vector_size=common.pop("size"), **common),
    }
    expected = {}
    for name, model in models.items():
        model.random = None  # 2.5 kB of state
        model.save(name, **({"sep_limit": 20} if name == "skipgram.model" else {}))
        expected[name] = {
            "words": rows(model.wv, model.wv.index2word),
            "counts": [model.wv.vocab[word].count for word in model.wv.index2word],
        }
    expected["fasttext.model"]["unseen"] = rows(models["fasttext.model"].wv, ["blicks", "зубы"])
    expected["doc2vec.model"]["documents"] = rows(models["doc2vec.model"].docvecs, [0, 1, "first", "second"])
    models["skipgram.model"].wv.save("skipgram.kv")
    models["doc2vec.model"].docvecs.save("documents.kv")
    with open("expected.json", "w") as file:  # noqa: PTH123
        json.dump(expected, file)
