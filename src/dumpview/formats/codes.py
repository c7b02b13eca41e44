"""What the numbers in a kernel dump stand for."""

PRINT, TENSOR, SHAPE, ASSERT, META, TIME_STAMP, THREAD_MESSAGE, SKIP = 1, 2, 3, 4, 5, 6, 7, 10
SIMT_PRINT, SIMT_ASSERT, SIMT_UNFINISHED = 0xF0F00F0F, 0xF0E00F0E, 0xF0A55A0F

META_CORE_TYPES = {1: "AIC", 2: "AIV"}
RING_CORE_TYPES = {0: "AIC", 1: "AIV", 2: "SIMT"}

DATA_TYPES = {
    0: "float32",
    1: "float16",
    2: "int8",
    3: "int32",
    4: "uint8",
    6: "int16",
    7: "uint16",
    8: "uint32",
    9: "int64",
    10: "uint64",
    11: "float64",
    12: "bool",
    27: "bfloat16",
    34: "hifloat8",
    35: "float8_e5m2",
    36: "float8_e4m3fn",
    37: "float8_e8m0",
    40: "float4_e2m1",
    41: "float4_e1m2",
}
POSITIONS = dict(enumerate(("GM", "UB", "L1", "L0A", "L0B", "L0C", "BIAS", "FIXBUF", "REG")))

_STAMP_RUNS = {
    0x00: "WRAP_FIRST WRAP_MC2_CTX WRAP_WK_SPACE WRAP_INIT_DUMP WRAP_FFTS_ADDR WRAP_CLEAR_WK_SPAC",
    0x30: "TPIPE BUFFER MTE2_DATACOPY",
    0x60: "MATMUL_SERVER MATMUL_SERVER_INIT MATMUL_SERVER_OBJ MATMUL_MATRIX_KFC MATMUL_CLIENT_KFC"
    " MATMUL_WAIT_EVE MATMUL_OBJ",
    0x90: "TILING_DATA TILING_DATA_STRUCT TILING_DATA_MEMBER",
}
STAMP_NAMES = {
    desc: f"TIME_STAMP_{name}" for first, names in _STAMP_RUNS.items() for desc, name in enumerate(names.split(), first)
}
