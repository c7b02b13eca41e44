// The data of a report, as `render/report` writes it. Every string may come from a dump, so it is only ever text.
// `unpack.js`, which comes first in the script, has `unpackArray` and `unpackJson`.

interface PackedArrays {
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  float32: Float32Array;
}

/** An array for `unpackArray`: base64 of zlib data, little-endian. */
interface Packed<Type extends keyof PackedArrays> {
  type: Type;
  data: string;
  /** Each number is stored as its difference from the one before. `unpackArray` undoes this. */
  differences: boolean;
}

/** A long list for `unpackJson`. */
interface PackedJson<Content> {
  json: string;
  /** Never present; it only carries the type. */
  content?: Content;
}

/** `Number(value)` gives the number. Non-finite values and integers beyond 2^53 are strings. */
type ReportNumber = number | string;

interface Report {
  version: string;
  /** The names of the input, and of what it was compared with. */
  inputs: string[];
  against: string[];
  /** False when there was no golden or other dump, so that only `check` has spoken. */
  compared: boolean;
  verdict: ReportVerdict;
  first: FirstWrong | null;
  /** What `check` finds, and the failures that `diff` finds: errors first. At most 100 of a kind. */
  findings: ReportFinding[];
  findings_left_out: number;
  /** English sentences: guesses, warnings and hints. */
  notes: string[];
  /** In the order of the data's flow. Those that were not compared come last. */
  checkpoints: ReportCheckpoint[];
  /** Checkpoints beyond the limit of the budget. Wrong ones are the last to be left out. */
  checkpoints_left_out: number;
  messages: { count: number; left_out: number; rows: PackedJson<ReportMessage[]> };
  /** Null if no core has two time stamps. */
  timeline: ReportTimeline | null;
  /** Whether the budget made an overview of any tensor, or left anything out. `--full` keeps everything. */
  reduced: boolean;
}

interface ReportVerdict {
  /** The worst of what `diff` and `check` say. Only EQUAL and OK are good. OK means that nothing was compared. */
  word: "FAILED" | "DIFFERENT" | "CANNOT TELL" | "INCOMPLETE" | "NOTHING TO CHECK" | "EQUAL" | "OK";
  /** What the comparison alone says of the values. A FAILED run may be DIFFERENT too, or EQUAL so far. */
  comparison: "DIFFERENT" | "CANNOT TELL" | "INCOMPLETE" | "EQUAL" | "OK" | null;
  /** How many findings of each kind are errors: assert, fault, non_finite, overflow, damage. */
  errors: Record<string, number>;
  /** Counts of values. With the comparison EQUAL, `mismatched` ones are within the share allowed. */
  compared: number;
  mismatched: number;
  /** Counts of compared checkpoints, and of the dumped tensors and the cores that were checked. */
  checkpoints: number;
  tensors: number;
  cores: number;
  /** The rest limits the verdict, and belongs beside it. `not_read` is in English. */
  not_read: string[];
  partly_covered: { golden_key: string | null; coverage: number }[];
  unused_goldens: string[];
  not_compared: string[];
}

interface ReportPlace {
  source: string | null;
  launch: number | null;
  core: string | null;
  desc: number | null;
  loop: number | null;
  label: string | null;
  /** Flat in the dumped tile, padding included. */
  index: number | null;
}

interface ReportDifference extends ReportPlace {
  kind: "value" | "missing" | "extra" | "size" | "unplaced" | "assert" | "fault";
  /** The two values for the kind `value`; otherwise counts of elements. */
  actual: ReportNumber | null;
  expected: ReportNumber | null;
  message: string;
  golden_key: string | null;
  golden_coordinates: number[] | null;
}

interface FirstWrong extends ReportDifference {
  /** An index into `checkpoints`, whose `patterns` explain it. */
  checkpoint: number;
  /** In English: where the fault began, and what only follows from it. */
  origin: string | null;
  /** The names of the correct checkpoints before it. */
  correct_before: string[];
  /** Whether it is named as the first checkpoint after the last right one, as all tiles are wrong from there on. */
  is_bracketed: boolean;
  /** The script's lines after the last right step, up to the first wrong one. */
  between: SourceLine[];
  /** If it is bracketed, the calls that dump the last right checkpoint. */
  right_lines: SourceLine[];
}

type SourceLine = [location: string, text: string];

interface ReportFinding extends ReportPlace {
  /** The kinds of `check`. */
  kind: string;
  severity: "error" | "note";
  message: string;
}

interface ReportPattern {
  /** A key of `CAUSES` in analysis/diff/causes.py. The message and the cause are in English. */
  name: string;
  message: string;
  cause: string | null;
}

interface ReportCheckpoint {
  /** Such as "desc 5 (scores)". Several launches or sources repeat a name. */
  name: string;
  source: string | null;
  launch: number | null;
  descs: number[];
  label: string | null;
  data_type: string | null;
  /** `follows` is wrong only where the first wrong checkpoint fed it; `unplaced` is CANNOT TELL. */
  state: "equal" | "wrong" | "follows" | "unplaced" | "incomplete" | "not_compared";
  dumps: number;
  /** Null if it was not compared. */
  comparison: CheckpointComparison | null;
  /** Of the actual values, without padding. */
  statistics: ReportStatistics | null;
  /** The calls that can have dumped it, with `--source`. */
  kernel_lines: SourceLine[];
  /** The line that computes its golden, with a trace. */
  script_lines: SourceLine[];
  /** Tiles that stand out among their peers, the oddest first. Only where nothing was compared. */
  outliers: ReportOutlier[];
  map: CoreLoopMap | null;
  tensor: TensorData | null;
}

interface CheckpointComparison {
  compared: number;
  mismatched: number;
  max_abs: ReportNumber | null;
  max_rel: ReportNumber | null;
  cosine: ReportNumber | null;
  tolerance: string | null;
  golden_key: string | null;
  /** The rule of `steps` that gave the expected values. */
  rule: string | null;
  coverage: number | null;
  placement: string | null;
  guesses: string[];
  /** Counts of tensors. */
  missing: number;
  extra: number;
  size_differs: number;
  first: ReportDifference | null;
  other_flaws: ReportDifference[];
  /** The most telling first. */
  patterns: ReportPattern[];
}

interface ReportStatistics {
  count: number;
  nan: number;
  inf: number;
  zero: number;
  /** Of the finite values; null if there are none. */
  min: ReportNumber | null;
  max: ReportNumber | null;
  mean: ReportNumber | null;
  std: ReportNumber | null;
}

interface ReportOutlier {
  core: string | null;
  loop: number;
  /** `value` is the tile's largest absolute value, and `usual` the median of all tiles' such values. */
  reason: "non_finite" | "all_zero" | "magnitude";
  value: ReportNumber;
  usual: ReportNumber;
}

interface CoreLoopMap {
  /** The rows and the columns. A core is "" where the input names none. */
  cores: string[];
  loops: number[];
  /** Above 1, column n stands for the loops from `loops[n]` up to the next column's. */
  loops_per_column: number;
  /** `wrong`: the share of wrong values. `magnitude`: the largest absolute value, Infinity for NaN or infinity. */
  measure: "wrong" | "magnitude";
  /** Row by row; NaN where there is no tile. */
  values: Packed<"float32">;
}

interface ReportMessage {
  type: "print" | "assert" | "fault";
  source: string;
  launch: number | null;
  core: string | null;
  text: string;
}

interface ReportTimeline {
  mhz: number;
  mhz_is_guess: boolean;
  left_out: number;
  lanes: PackedJson<TimelineLane[]>;
}

interface TimelineLane {
  source: string;
  launch: number | null;
  core: string | null;
  /** From one named time stamp to the next. `start` counts cycles from the earliest of this source and launch. */
  intervals: { from: string; to: string; start: number; cycles: number }[];
}

/** A *cell* is a flat index into `shape`, in C order. A *mask* has cell n in bit `n & 7` of byte `n >> 3`. */
interface TensorData {
  /** The golden's shape, of any rank from 1. If `stacked`, the first axis counts the tiles, unless there is only one. */
  shape: number[];
  stacked: boolean;
  actual: TensorValues;
  /** Null if no value was compared, as in a checkpoint that is `unplaced`. Its type may differ from the actual one. */
  expected: TensorValues | null;
  /** A mask of all cells, complete even in an overview. Null if none is wrong. */
  wrong: Packed<"uint8"> | null;
  wrong_count: number;
  /** Cells. The first is that of the verdict, and need not be the lowest. */
  first_error: number | null;
  worst_error: number | null;
  tiles: TensorTiles;
  runs: TensorRuns;
  /** Null if every value is exact. */
  overview: TensorOverview | null;
}

interface TensorValues {
  /** Such as float16, bfloat16, float32, float64, int8 to int64, uint8 to uint64, bool, bytes, float8_e5m2. */
  data_type: string;
  kind: "float" | "int" | "bool" | "bytes";
  /** Bytes for each value. */
  itemsize: 1 | 2 | 4 | 8;
  /** For every type of one byte: the value of each bit pattern. */
  table: ReportNumber[] | null;
  /** The raw little-endian values of all cells, zero in a hole. In an overview: of the exact ranges, end to end. */
  bytes: Packed<"uint8">;
  /** In an overview: one raw value for each block. */
  block_bytes: Packed<"uint8"> | null;
}

/** Columns, with a row for each tile in the order dumped. */
interface TensorTiles {
  count: number;
  core_names: string[];
  /** An index into `core_names`. */
  core: Packed<"uint32">;
  loop: Packed<"uint32">;
  /** How many of the tile's dumped values are padding. */
  padding: Packed<"uint32">;
}

/**
 * Which tile owns a cell. Runs rise and do not overlap, so a binary search of `start` finds a cell's run.
 * The cell `start + n`, for n below `length`, is the element `index + n * step` of `tile` as it was dumped.
 * A cell in no run is a hole: nothing was dumped for it.
 */
interface TensorRuns {
  start: Packed<"uint32">;
  length: Packed<"uint32">;
  tile: Packed<"uint32">;
  index: Packed<"uint32">;
  step: Packed<"uint32">;
}

/**
 * Above the budget. Cells in the exact ranges, which rise and do not overlap, have their own values.
 * Any other cell is drawn with the value of block `Math.floor(cell / block)`, and must not be shown as a number of
 * its own. That value is one cell's: a wrong one if the block has any, else NaN, infinity or the largest in size.
 */
interface TensorOverview {
  block: number;
  exact_start: Packed<"uint32">;
  exact_length: Packed<"uint32">;
  /** False if even the wrong tiles were too many, so that only the earliest and the worst are exact. */
  all_wrong_exact: boolean;
}
