"""What `wordvane compile` leaves in the cache, and who can use it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest

import wordvane
from wordvane.kernels import cache, jit
from wordvane.kernels.target import FAMILIES, Cpu, runnable

X86 = pytest.mark.skipif(len(FAMILIES) < 2, reason="needs x86-64")
USER = """
import sys, numpy as np, wordvane
rng = np.random.default_rng(5)
texts = [" ".join(f"t{n}" for n in rng.zipf(1.3, 40) % 900) for _ in range(400)]
open("corpus.txt", "w").write("\\n".join(texts))
"""


def python(code, folder, **variables):
    command = [sys.executable, "-c", code]
    result = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def test_a_later_run_compiles_nothing_even_if_it_cannot_write_to_the_cache(tmp_path):
    place = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    code = "from wordvane.cli.app import main; main(['compile', 'glove', '--json'])"
    printed = json.loads(python(code, tmp_path, **place).stdout)
    files = sorted(Path(printed["folder"]).iterdir())
    assert len(files) == printed["kernels"]
    code = f"""{USER}
from wordvane.kernels import cache
from wordvane.kernels.jit import on_compile
cache.is_writable = lambda folder: False  # permissions would not stop root
cache._places = lambda sources, places=cache._places: [next(places(sources)), sources / "not a folder"]
with on_compile(lambda: print("compiled")):
    wordvane.train("corpus.txt", "glove", dim=30, epochs=2).save("model.safetensors")
"""
    assert python(code, tmp_path, **place).stdout == ""
    assert sorted(Path(printed["folder"]).iterdir()) == files


def test_the_default_covers_every_kernel_and_the_types_of_common_use(tmp_path):
    code = f"""{USER}
import importlib, pkgutil
from wordvane.kernels import jit
wordvane.precompile(progress=False)
ready = set(jit.loaded())
for method in ("skipgram", "cbow", "glove", "ppmi", "lsa", "lda", "doc2vec"):
    wordvane.train("corpus.txt", method, dim=20).save("model.safetensors")
    wordvane.load("model.safetensors").embed(texts * 9)
wordvane.train(texts, subwords=True, epochs=1, threads=1)
wordvane.Index(texts).search("t1 t2")
wordvane.Classifier().fit(texts, [n % 3 for n in range(400)]).predict(texts)
for module in pkgutil.iter_modules(wordvane.kernels.__path__):
    if module.name != "fasttext":  # those need one of fastText's files
        importlib.import_module(f"wordvane.kernels.{{module.name}}")
never = {{name for name in jit._KERNELS if ".fasttext:" not in name}} - {{name for name, _ in ready}}
print(*never, *set(jit.loaded()) - ready, end="")
"""
    assert python(code, tmp_path).stdout == ""  # else add a job that reaches them to compiling/jobs.py


@X86
def test_portable_code_serves_another_cpu_only_if_it_has_the_instructions(tmp_path):
    family = FAMILIES[-1]
    if family not in runnable(jit.this_cpu()):
        pytest.skip("needs AVX2")
    place = {"NUMBA_CACHE_DIR": str(tmp_path), "WORDVANE_LANES": ""}
    reading = "import wordvane; print(wordvane.Corpus([['a', 'b']] * 5).words)"
    build = "; from wordvane.compiling import jobs; jobs.named = lambda _: {}; wordvane.precompile(portable=True)"
    python(reading + build, tmp_path, **place)
    for name, features, compiles in (("haswell", f"{family.features},+aes", False), ("nehalem", "+sse4.2", True)):
        result = python(reading, tmp_path, **place, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features)
        assert (result.stdout, "Compiling" in result.stderr) == ("['a', 'b']\n", compiles)


@X86
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_a_cpu_that_lacks_any_feature_is_not_of_the_family(family):
    features = family.features.split(",")
    assert {feature[1:] for feature in features} <= set(llvm.get_host_cpu_features())  # LLVM's spellings
    assert family in runnable(Cpu("other", family.features))
    for feature in features:
        lacking = ",".join(f"-{one[1:]}" if one == feature else one for one in features)
        assert family not in runnable(Cpu("other", lacking))


def test_read_only_folders_are_read_and_the_first_writable_one_ends_the_search(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    places = [tmp_path / "file" / "below", tmp_path / "writable", tmp_path / "later"]
    monkeypatch.setattr(cache, "_places", lambda _: places)
    assert cache.folders(tmp_path) == places[:2]


def test_a_cache_that_cannot_be_filled_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("wordvane.compiling.jobs.named", lambda _: {"one": lambda _: wordvane.Corpus(["a b"] * 5)})
    wordvane.precompile(progress=False)
    monkeypatch.setattr(cache, "folders", lambda *_: [tmp_path])
    monkeypatch.setattr(cache, "write", lambda *_: None)  # as on a full disk
    with pytest.raises(wordvane.WordvaneError, match="could not be written"):
        wordvane.precompile(progress=False)
    monkeypatch.setattr(cache, "is_writable", lambda _: False)
    with pytest.raises(wordvane.WordvaneError, match=r"no writable folder.*NUMBA_CACHE_DIR"):
        wordvane.precompile(progress=False)


def test_an_unknown_name_lists_the_names(cli):
    outcome = cli("compile", "word3vec")
    assert outcome.failed
    assert "skipgram, cbow" in outcome.err


def test_a_program_keeps_its_own_numba(tmp_path):
    """Our changes to the compiler must not reach a program's own functions, which may allocate, raise and use BLAS."""
    code = """
import gc, collections, numba, numpy as np
from wordvane.kernels.jit import kernel
Pair = collections.namedtuple("Pair", "array number")
assert kernel(lambda a: min(a[0], 2.0) + a.sum())(np.ones(3)) == 4 and gc.isenabled()
own = numba.njit(lambda pair: np.full(2, min(pair.array[0], 2.0) + pair.array.sum() + pair.array @ pair.array))
print(own(Pair(np.ones(3), 1)), numba.np.arraymath._HAVE_BLAS)
"""
    assert python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "[7. 7.] True\n"
