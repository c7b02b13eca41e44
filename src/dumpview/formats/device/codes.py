"""What the numbers in a kernel dump stand for."""

from dumpview.model import dtypes

PRINT, TENSOR, SHAPE, ASSERT, META, TIME_STAMP, THREAD_MESSAGE, SKIP = 1, 2, 3, 4, 5, 6, 7, 10
SIMT_PRINT, SIMT_ASSERT, SIMT_UNFINISHED = 0xF0F00F0F, 0xF0E00F0E, 0xF0A55A0F


ASSERT_MARK = "[ASSERT]"  # in the text of a failed assert

META_CORE_TYPES = {1: "AIC", 2: "AIV"}
RING_CORE_TYPES = {0: "AIC", 1: "AIV", 2: "SIMT"}

DATA_TYPES = {data_type.code: name for name, data_type in dtypes.KNOWN.items() if data_type.code is not None}
POSITIONS = dict(enumerate(("GM", "UB", "L1", "L0A", "L0B", "L0C", "BIAS", "FIXBUF", "REG")))

_STAMP_NAMES_FROM = {
    0x00: "WRAP_FIRST WRAP_MC2_CTX WRAP_WK_SPACE WRAP_INIT_DUMP WRAP_FFTS_ADDR WRAP_CLEAR_WK_SPAC",
    0x30: "TPIPE BUFFER MTE2_DATACOPY",
    0x60: "MATMUL_SERVER MATMUL_SERVER_INIT MATMUL_SERVER_OBJ MATMUL_MATRIX_KFC MATMUL_CLIENT_KFC"
    " MATMUL_WAIT_EVE MATMUL_OBJ",
    0x90: "TILING_DATA TILING_DATA_STRUCT TILING_DATA_MEMBER",
}
STAMP_NAMES = {
    desc: f"TIME_STAMP_{name}"
    for first, names in _STAMP_NAMES_FROM.items()
    for desc, name in enumerate(names.split(), first)
}
