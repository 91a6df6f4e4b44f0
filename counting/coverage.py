"""Whether a public function of NumPy, SciPy or scikit-learn would be counted, from its dotted name alone."""

import re
from typing import Literal

import numpy as np

from flopcal.counting import convention
from flopcal.counting.formulas.elementwise import METHODS

Coverage = Literal["counted", "free", "unmodelled"]

#: NumPy's functions and array methods that do no arithmetic on real floats, apart from its ufuncs.
_FREE_IN_NUMPY = """
    all amax amin any append argmax argmin argpartition argsort argwhere array array_equal array_equiv
    array_split asanyarray asarray ascontiguousarray asfortranarray astype atleast_1d atleast_2d atleast_3d
    block broadcast broadcast_arrays broadcast_shapes broadcast_to can_cast choose clip column_stack compress
    concat concatenate copy copyto count_nonzero delete diag diag_indices diagflat diagonal digitize dsplit
    dstack dtype empty empty_like errstate expand_dims extract eye fill fill_diagonal finfo flatnonzero flatten
    flip fliplr flipud frombuffer fromfile fromiter full full_like hsplit hstack identity iinfo imag indices
    insert intersect1d iscomplexobj isin isrealobj isscalar issubdtype item ix_ lexsort load matrix_transpose
    max may_share_memory meshgrid min moveaxis nanargmax nanargmin nanmax nanmin ndarray ndenumerate ndim
    ndindex nditer nonzero ones ones_like partition permute_dims place promote_types put put_along_axis putmask
    ravel ravel_multi_index real repeat reshape resize result_type roll rollaxis rot90 save savez
    savez_compressed searchsorted select set_printoptions setdiff1d seterr shape shares_memory size sort split
    squeeze stack swapaxes take take_along_axis tile tobytes tolist transpose tri tril tril_indices triu
    triu_indices union1d unique unravel_index view vsplit vstack where zeros zeros_like
    lib.stride_tricks.as_strided lib.stride_tricks.sliding_window_view fft.fftshift fft.ifftshift
    linalg.LinAlgError linalg.diagonal linalg.matrix_transpose
"""
_FREE_RANDOM = re.compile(
    r"(.*\.)?(seed|default_rng|Generator|RandomState|SeedSequence|MT19937|PCG64|PCG64DXSM|Philox|SFC64|spawn"
    r"|[gs]et_state|integers|randint|bytes|shuffle|permutation|permuted)"
)
#: SciPy's functions whose usual forms come down to ops that have formulas. Its other names are unmodelled.
_COUNTED_IN_SCIPY = {
    "linalg": """cho_factor cho_solve cholesky det eig eigh eigvals eigvalsh inv lstsq lu lu_factor lu_solve norm
        null_space orth pinv pinvh polar qr solve solve_triangular svd svdvals""",
    "fft": """dct dctn dst dstn fft fft2 fftfreq fftn hfft idct idctn idst idstn ifft ifft2 ifftn ihfft irfft
        irfft2 irfftn rfft rfft2 rfftfreq rfftn""",
    "signal": "fftconvolve",
    "spatial": "KDTree KDTree.query cKDTree cKDTree.query distance.cdist distance.pdist",
    "special": "digamma log_softmax logsumexp softmax",
}
_FREE_IN_SCIPY = "fft.fftshift fft.ifftshift fft.next_fast_len linalg.LinAlgError spatial.distance.squareform"


def coverage(name: str) -> Coverage:
    """For a name such as "numpy.var", "numpy.ndarray.sum" or "scipy.spatial.KDTree.query".

    "free" is for what the textbook convention gives no FLOPs on real data.
    """
    package, _, rest = name.partition(".")
    if package == "numpy":
        return _in_numpy(rest)
    if package != "scipy":
        return "unmodelled"
    module, _, member = rest.partition(".")
    if name in convention.get().weights or member in _COUNTED_IN_SCIPY.get(module, "").split():
        return "counted"
    return "free" if rest in _FREE_IN_SCIPY.split() else "unmodelled"


def _in_numpy(name: str) -> Coverage:
    if name.startswith("random."):
        return "free" if _FREE_RANDOM.fullmatch(name) else "unmodelled"
    if name.removeprefix("ndarray.").removeprefix("ma.") in _FREE_IN_NUMPY.split():
        return "free"
    first, _, method = name.partition(".")
    found = getattr(np, first) if first in dir(np) else None
    if isinstance(found, np.ufunc) and method in ("", *METHODS):
        return _of_ufunc(found)
    if isinstance(found, type) and issubclass(found, np.generic) and not method:
        return "free"
    return (
        "unmodelled"
        if found is None or name.startswith(("vectorize", "frompyfunc", "linalg.lapack_lite"))
        else "counted"
    )


def _of_ufunc(ufunc: np.ufunc) -> Coverage:
    textbook = convention.get()
    if ufunc.__name__ in textbook.formulas:
        return "counted"
    if ufunc.__name__ in textbook.weights:
        return "counted" if textbook.weights[ufunc.__name__].real else "free"
    return "unmodelled" if any("d" in loop for loop in ufunc.types) else "free"
