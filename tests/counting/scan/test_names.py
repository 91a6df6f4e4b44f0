"""Each case is a file in which `# -> a b` lists the functions called on that line. Other lines call none."""

import re
import textwrap

import pytest

from flopcal.counting.scan import scan

CASES = {
    "imports": """
        import numpy, scipy.signal
        import numpy as xp
        import numpy.linalg as la
        from numpy import linalg, exp as e
        from scipy.spatial.distance import cdist as distances
        from sklearn import metrics
        numpy.sin(xp.cos(x))  # -> numpy.sin numpy.cos
        la.inv(a), linalg.det(a), e(a)  # -> numpy.linalg.inv numpy.linalg.det numpy.exp
        scipy.signal.lfilter(b, a, x)  # -> scipy.signal.lfilter
        distances(a, b)  # -> scipy.spatial.distance.cdist
        metrics.r2_score(a, b)  # -> sklearn.metrics.r2_score
        xp.add.reduce(xp.pi, dtype=xp.float32)  # -> numpy.add.reduce
    """,
    "lookalikes": """
        import jax.numpy as np
        import numpy_financial, math
        from . import numpy
        from .scipy import linalg
        np.sin(x), numpy_financial.irr(x), math.sin(x), numpy.sin(x), linalg.inv(x), "np.sin(x)"
    """,
    "star imports": """
        from math import sin, isqrt
        def cos(x): pass
        from numpy import *
        from scipy.linalg import *
        from sklearn.cluster import *
        def tan(x): pass
        sin(x), cos(x), tan(x), isqrt(x), len(x)  # -> numpy.sin numpy.cos
        def f(x):
            inv(x), linalg.det(x)  # -> scipy.linalg.inv numpy.linalg.det
            KMeans()  # -> sklearn.cluster.KMeans
    """,
    "assignments": """
        import numpy as np
        xp = backend = np
        invert = xp.linalg.inv
        invert(a), backend.exp(a)  # -> numpy.linalg.inv numpy.exp
        f, g = np.sin, np.cos
        f, g = g, f
        f(x)  # -> numpy.cos
        [h := np.tan for _ in x]
        h(x)  # -> numpy.tan
        h = print
        h(x)
        def k(x): pass
        k(x)
        k = np.exp
        del g
        g(x)
    """,
    "indirect": """
        import functools, importlib
        np = importlib.import_module("numpy")
        total = functools.partial(np.sum, axis=0)
        total(x)  # -> numpy.sum
        getattr(np, "exp")(x), getattr(np, name)(x)  # -> numpy.exp
        __import__("scipy.fft").fft.dct(x)  # -> scipy.fft.dct
        def library():
            import scipy.special
            return scipy.special
        library().erf(x)  # -> scipy.special.erf
        (lambda: np)().log(x)  # -> numpy.log
        for f in (np.sin, np.cos):
            f(x)  # -> numpy.cos numpy.sin
        {"a": np.tanh}[name](x)  # -> numpy.tanh
        @np.vectorize  # -> numpy.vectorize
        def decorated(x): pass
    """,
    "branches": """
        try:
            import numpy as np
        except ImportError:
            np = None
        if gpu:
            import cupy as xp
            xp.sin(x)
        else:
            xp = np
        xp.cos(x)  # -> numpy.cos
        (cupy if gpu else np).exp(x), (given or np).log(x)  # -> numpy.exp numpy.log
        match name:
            case "a": f = np.tan
            case np: np.sin(x)
        f(x)  # -> numpy.tan
        if gpu: xp = 1
        else: xp = 2
        xp.cos(x)
    """,
    "scopes": """
        def early():
            return np.sin(x), lazy.erf(x)  # -> numpy.sin scipy.special.erf
        import numpy as np
        lazy = None
        def load():
            global lazy
            import scipy.special as lazy
        def shadowed(np, *, xp=np):
            return np.sin(x), xp.cos(x), lambda: np.tan(x)  # -> numpy.cos
        def local():
            from scipy.linalg import expm
            return lambda: expm(a)  # -> scipy.linalg.expm
        expm(a)
        [np.sin(x) for np in modules]
        class Model:
            np = None
            async def method(self):
                with open(p) as local: local()
                try: np.exp(x)  # -> numpy.exp
                except Exception as np: np.log(x)
    """,
    "methods": """
        import numpy as np
        from scipy.spatial import KDTree, transform
        from sklearn.decomposition import PCA
        a = np.ones(3)  # -> numpy.ones
        (a @ a.T)[0].sum().item().hex()  # -> numpy.ndarray.sum numpy.ndarray.item
        a.tolist().sort(), a.shape.index(1), a.append(1)  # -> numpy.ndarray.tolist
        u, s, vt = np.linalg.svd(a)  # -> numpy.linalg.svd
        s.cumsum()  # -> numpy.ndarray.cumsum
        np.ma.array(a).mean()  # -> numpy.ma.array numpy.ma.MaskedArray.mean
        rng = np.random.default_rng()  # -> numpy.random.default_rng
        rng.normal().std()  # -> numpy.random.Generator.normal numpy.ndarray.std
        KDTree(a).query(a)  # -> scipy.spatial.KDTree scipy.spatial.KDTree.query
        turn = transform.Rotation.from_quat(q)  # -> scipy.spatial.transform.Rotation.from_quat
        turn.apply(a)  # -> scipy.spatial.transform.Rotation.apply
        (PCA()  # -> sklearn.decomposition.PCA
            .fit(a)  # -> sklearn.decomposition.PCA.fit
            .transform(a))  # -> sklearn.decomposition.PCA.transform
        np.poly1d(a)(1)  # -> numpy.poly1d numpy.poly1d.__call__
        unknown.sum()
    """,
    "annotations": """
        import numpy as np, numpy.typing as npt
        from typing import Optional
        def f(a: np.ndarray, b: npt.NDArray[int] | None, c: Optional["np.ndarray"], d: list[np.ndarray]):
            a.sum(), b.mean(), c.std(), d.sort()  # -> numpy.ndarray.sum numpy.ndarray.mean numpy.ndarray.std
        def g() -> np.ndarray: ...
        g().var()  # -> numpy.ndarray.var
    """,
    "classes": """
        import numpy as np, scipy.spatial, sklearn.base
        class Base:
            weights: np.ndarray
            activation = np.tanh
            def search(self):
                return self.tree.query(x), self.other.query(x)  # -> scipy.spatial.KDTree.query
            def __init__(self):
                self.tree = scipy.spatial.KDTree(x)  # -> scipy.spatial.KDTree
            @property
            def xp(self): return np
            @staticmethod
            def free(thing): thing.activation(x)
        class Child(Base, sklearn.base.BaseEstimator):
            def run(self):
                self.activation(self.weights.dot(x)), self.missing()  # -> numpy.tanh numpy.ndarray.dot
        Child().xp.exp(x)  # -> numpy.exp
        class Tree(scipy.spatial.KDTree):
            def query(self):
                super().query(x), self.query()  # -> scipy.spatial.KDTree.query
                self.count_neighbors(x)  # -> scipy.spatial.KDTree.count_neighbors
    """,
    "cycles": """
        import numpy as np
        class A(A):
            def f(self):
                self.a, self.b = self.b, self.a
                self.b = np.sin
                self.a(x)  # -> numpy.sin
                self.b(x)  # -> numpy.sin
                self.items = [self.items[0]]
                return self.f().g(), self.items[0]()
    """,
}
PROJECT = {
    "src/lab/__init__.py": "from .compat import *",
    "src/lab/compat.py": "import numpy as np\nfrom scipy.linalg import solve\nfrom . import numpy",
    "src/lab/numpy.py": "def sin(x): pass",
    "src/lab/deep/model.py": """
        from ..compat import np as xp
        from .. import compat, numpy
        xp.sin(x), compat.solve(a, b), numpy.sin(x)  # -> numpy.sin scipy.linalg.solve
    """,
    "train.py": """
        import lab.compat
        from lab import solve
        lab.compat.np.exp(x), solve(a, b)  # -> numpy.exp scipy.linalg.solve
    """,
    "one/utils.py": "from numpy import log as f",
    "one/main.py": "from utils import f\nf(x)  # -> numpy.log",
    "two/utils.py": "from math import log as f",
    "two/main.py": "from utils import f\nf(x)",
}


def check(folder, sources):
    expected = []
    for name, source in sorted(sources.items()):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))
        for number, line in enumerate(source.splitlines(), 1):
            expected += [(str(path), number, call) for call in "".join(re.findall("# -> (.*)", line)).split()]
    result = scan([folder])
    assert (result.sites, result.failed) == (expected, [])


@pytest.mark.parametrize("case", CASES)
def test_one_file(tmp_path, case):
    check(tmp_path, {"case.py": CASES[case]})


def test_aliases_made_in_other_files(tmp_path):
    check(tmp_path, PROJECT)


def test_the_source_of_a_name_from_several_sklearn_star_imports_is_left_open(tmp_path):
    check(
        tmp_path, {"a.py": "from sklearn.svm import *\nfrom sklearn.tree import *\nSVC()  # -> sklearn.*.SVC"}
    )
