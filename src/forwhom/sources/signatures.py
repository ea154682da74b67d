"""Tells a binary file by its first bytes, so that it is never taken for text in some other encoding."""

import codecs
import re

from forwhom.errors import AuditError
from forwhom.sources.streams import File, open_bytes

PROBED_BYTES = 512
_EXPORT = "Export the table as Parquet or CSV."
_KINDS = (
    (rb"PAR1\x15", "a Parquet file", "End its name in .parquet."),
    (rb"ARROW1\0", "a Feather file", "End its name in .feather."),
    (rb"\xff\xff\xff\xff", "an Arrow stream", "End its name in .arrow."),
    (rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0", "a Stata file", "End its name in .dta."),
    (rb"\0{12}\xc2\xea\x81\x60", "a SAS data set", "End its name in .sas7bdat."),
    (rb"HEADER RECORD\*{7}LIB", "a SAS transport file", "End its name in .xpt."),
    (rb"\x93NUMPY", "one NumPy array", "Save it and the outcomes in one .npz, with `numpy.savez`."),
    (rb"PK\x03\x04.{26}[^\0]*?\.npy", "a NumPy archive", "End its name in .npz."),
    (
        rb"PK\x03\x04.{26}[^\0]*?data\.pkl",
        "a PyTorch file",
        "Save its tensors in one .npz, with `numpy.savez`.",
    ),
    (
        rb"PK\x03\x04",
        "a zip archive, or a document that is stored as one",
        "If it is a workbook, end its name in .xlsx; if it holds one data file, add .zip to that file's name.",
    ),
    (rb"\xd0\xcf\x11\xe0", "an old Office document", "If it is a workbook, end its name in .xls."),
    (
        rb"\x1f\x8b",
        "compressed with gzip, as R's .rds files also are",
        "If it holds CSV, add .gz to its name.",
    ),
    (rb"BZh\d1AY&SY", "compressed with bzip2", "Add .bz2 to its name."),
    (rb"\xfd7zXZ\0", "compressed with xz", "Add .xz to its name."),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", "Add .zst to its name."),
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", "an archive", "Unpack it, and name the data file."),
    (rb"\x80[\x02-\x05]", "a Python pickle, which can run code when it is read", _EXPORT),
    (rb"RD[XA]\d\n|X\n\0\0\0", "an R data file", _EXPORT),
    (rb"\$FL[23]@", "an SPSS file", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"\x89HDF", "an HDF5 file", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb".{8}DUCK.\0", "a DuckDB database", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"ORC.{0,16}[\0-\x08]", "an ORC file", _EXPORT),
    (rb'.{4}\0{4}\{"', "a safetensors file", "Save its tensors in one .npz, with `numpy.savez`."),
    (rb"%PDF-", "a PDF", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.{0,8}\0", "an image", "Name the table of the model's predictions."),
)
_R_SUFFIXES = (".rds", ".rda", ".rdata")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")


def refuse_binary(file: File, encoding: str) -> None:
    with open_bytes(file) as stream:
        head = stream.read(PROBED_BYTES)
    if file.suffix in _R_SUFFIXES:  # they are compressed, in any of three ways
        raise AuditError(f"{file.shown} is an R data file. {_EXPORT}")
    for signature, kind, fix in _KINDS:
        if re.match(signature, head, re.DOTALL):
            raise AuditError(f"{file.shown} is {kind}. {fix}")
    is_wide = codecs.lookup(encoding).name.startswith(("utf-16", "utf-32"))
    if is_wide or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return
    if len(_CONTROL.findall(head)) > len(head) / 50:
        raise AuditError(f"{file.shown} is a binary file of a kind that cannot be read. {_EXPORT}")
