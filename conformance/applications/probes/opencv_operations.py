"""Runs the named operations, or all, on arrays and on `UMat`s, and says whether the results agree."""

import sys
from collections.abc import Callable
from typing import Any

import cv2
import numpy

random = numpy.random.default_rng(1)
COLOUR = cv2.GaussianBlur(random.integers(0, 256, (120, 168, 3), numpy.uint8), (5, 5), 0)
GREY = cv2.normalize(COLOUR[:, :, 1].copy(), None, 0, 255, cv2.NORM_MINMAX)
OTHER = random.integers(0, 256, GREY.shape, numpy.uint8)
FLOATS = random.random((96, 96), numpy.float32) + 0.5
DOUBLES = FLOATS.astype(numpy.float64)
SQUARE = numpy.ones((3, 3), numpy.uint8)
SHARPEN = numpy.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], numpy.float32)
TURN = cv2.getRotationMatrix2D((48, 48), 90, 1)

#: The operation, its inputs, and the largest difference allowed between its two implementations.
OPERATIONS: dict[str, tuple[Callable[..., Any], list[Any], float]] = {
    "add": (cv2.add, [GREY, OTHER], 0),
    "add_weighted": (lambda a, b: cv2.addWeighted(a, 0.3, b, 0.6, 5), [GREY, OTHER], 1),
    "compare": (lambda a, b: cv2.compare(a, b, cv2.CMP_GT), [GREY, OTHER], 0),
    "exp": (cv2.exp, [FLOATS], 1e-5),
    "log_of_doubles": (cv2.log, [DOUBLES], 1e-12),
    "transpose": (cv2.transpose, [COLOUR], 0),
    "flip": (lambda a: cv2.flip(a, -1), [COLOUR], 0),
    "sum": (cv2.sumElems, [COLOUR], 0),
    "extremes": (lambda a: cv2.minMaxLoc(a)[:2], [FLOATS], 0),
    "count": (cv2.countNonZero, [OTHER], 0),
    "gemm": (lambda a, b, c: cv2.gemm(a, b, 1, c, 2), [FLOATS, FLOATS, FLOATS], 1e-3),
    "dft": (lambda a: cv2.dft(a, flags=cv2.DFT_COMPLEX_OUTPUT), [FLOATS], 1e-2),
    "to_grey": (lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2GRAY), [COLOUR], 1),
    "to_hsv": (lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2HSV), [COLOUR], 1),
    "threshold": (lambda a: cv2.threshold(a, 120, 255, cv2.THRESH_BINARY)[1], [GREY], 0),
    "resize": (lambda a: cv2.resize(a, (250, 190)), [COLOUR], 1),
    "warp": (lambda a: cv2.warpAffine(a, TURN, (96, 96)), [FLOATS], 1e-4),
    "gaussian_blur": (lambda a: cv2.GaussianBlur(a, (7, 7), 1.5), [FLOATS], 1e-5),
    "box_blur": (lambda a: cv2.blur(a, (5, 5)), [COLOUR], 1),
    "median_blur": (lambda a: cv2.medianBlur(a, 3), [GREY], 0),
    "bilateral": (lambda a: cv2.bilateralFilter(a, 5, 30, 3), [GREY], 1),
    "filter": (lambda a: cv2.filter2D(a, -1, SHARPEN), [GREY], 1),
    "sobel": (lambda a: cv2.Sobel(a, cv2.CV_32F, 1, 0), [GREY], 1e-3),
    "erode": (lambda a: cv2.erode(a, SQUARE), [GREY], 0),
    "pyramid": (cv2.pyrDown, [COLOUR], 1),
    "integral": (cv2.integral, [GREY], 0),
    "equalize": (cv2.equalizeHist, [GREY], 1),
    "clahe": (lambda a: cv2.createCLAHE().apply(a), [GREY], 1),
    # OpenCV's two implementations treat the border differently.
    "canny": (lambda a: as_array(cv2.Canny(a, 60, 160))[4:-4, 4:-4], [GREY], 0),
    "corners": (lambda a: cv2.cornerHarris(a, 3, 3, 0.04), [GREY], 1e-6),
    "template": (lambda a, b: cv2.matchTemplate(a, b, cv2.TM_CCORR), [FLOATS, FLOATS[:9, :9].copy()], 1e-3),
}


def as_array(result: Any) -> Any:
    return numpy.array(result.get() if isinstance(result, cv2.UMat) else result, numpy.float64)


def main() -> None:
    for name in sys.argv[1:] or OPERATIONS:
        operation, inputs, tolerance = OPERATIONS[name]
        cv2.ocl.setUseOpenCL(False)
        expected = as_array(operation(*inputs))
        cv2.ocl.setUseOpenCL(True)
        if not cv2.ocl.useOpenCL():
            sys.exit("OpenCV does not accept the device")
        print("start", name, flush=True)
        actual = as_array(operation(*map(cv2.UMat, inputs)))
        difference = numpy.abs(actual - expected).max()
        print("same" if difference <= tolerance else "different", f"within {difference:g}", flush=True)


if __name__ == "__main__":
    main()
