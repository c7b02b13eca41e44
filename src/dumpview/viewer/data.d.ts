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

/** A message in English and in Chinese. `said` picks one. */
type Words = [english: string, chinese: string];

/** Where a link leads. A null checkpoint is the one that is open, and a null cell is its heading. */
type Target = { checkpoint: number | null; cell: number | null } | { type: string; core: string };

interface Report {
  version: string;
  /** The language that the report was made with. */
  language: "en" | "zh";
  /** The templates of `render/report/labels.py`, for `say`. */
  labels: Record<string, Words>;
  inputs: Words;
  verdict: ReportVerdict;
  /** Indices into `checkpoints`: the first wrong one, and the one that the page opens on. */
  first: number | null;
  opening: number;
  /** What `check` finds and the failures that `diff` finds, errors first, and then the notes. */
  findings: FindingGroup[];
  /** In the order of the data's flow. */
  checkpoints: ReportCheckpoint[];
  /** The counts are of lines. */
  messages: { count: number; left_out: number; cores: PackedJson<CoreMessages[]> };
  /** Null if no core has two time stamps. */
  timeline: ReportTimeline | null;
  /** Whether the budget made an overview of any tensor, or left anything out. */
  reduced: boolean;
}

interface ReportVerdict {
  /** That of `diff` or `steps`, or else that of `check`. */
  word: "FAILED" | "DIFFERENT" | "CANNOT TELL" | "INCOMPLETE" | "NOTHING TO CHECK" | "EQUAL" | "OK";
  title: Words;
  headline: Words;
  facts: ReportFact[];
}

interface ReportFact {
  term: Words;
  text: Words;
  look: "" | "strong" | "code";
  target: Target | null;
}

interface FindingGroup {
  title: Words;
  severity: "error" | "note" | "remark";
  /** Of all items, including those that the budget left out. */
  count: number;
  /** How many of the items stand beside the verdict. */
  leading: number;
  items: ReportFinding[];
}

interface ReportFinding {
  place: Words;
  message: Words;
  target: Target | null;
}

interface ReportCheckpoint {
  /** Such as "desc 5 (scores)". Several launches repeat a name. */
  name: Words;
  /** Empty if there is only one. */
  launch: Words;
  descs: number[];
  about: Words;
  /** `follows` is wrong only where the first wrong checkpoint fed it; `unplaced` is CANNOT TELL. */
  state: "equal" | "wrong" | "follows" | "unplaced" | "incomplete" | "not_compared";
  /** Whether it was not compared, and has outliers, NaN or infinity. */
  is_suspect: boolean;
  facts: ReportFact[];
  /** Null if it was not compared. */
  comparison: CheckpointComparison | null;
  /** Of the actual values, without padding. */
  statistics: ReportStatistics | null;
  /** The first of the tiles that stand out among their peers. Only where nothing was compared. */
  outliers: ReportOutlier[];
  outlier_count: number;
  map: CoreLoopMap | null;
  tensor: TensorData | null;
  /** Counts of the checkpoints beside it that the budget left out. */
  left_out_before: number;
  left_out_after: number;
}

interface CheckpointComparison {
  compared: number;
  mismatched: number;
  max_abs: ReportNumber | null;
  max_rel: ReportNumber | null;
  cosine: ReportNumber | null;
  coverage: number | null;
  /** Counts of tensors. */
  missing: number;
  extra: number;
  size_differs: number;
  /** The golden, the placement and the tolerance. */
  method: ReportFact[];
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
  place: Words;
  /** The tile's first. */
  cell: number;
  reason: Words;
  /** The tile's largest absolute value, and the median of all tiles' such values. */
  value: ReportNumber | null;
  usual: ReportNumber | null;
}

interface CoreLoopMap {
  /** The rows. A core is "" where the input names none. */
  cores: string[];
  /** Of each column's first tile. The descs are null unless they are needed to tell the tiles of a core apart. */
  loops: number[];
  descs: number[] | null;
  tiles_per_column: number;
  /** `wrong`: the share of wrong values. `magnitude`: the largest absolute value, Infinity for NaN or infinity. */
  measure: "wrong" | "magnitude";
  /** Row by row; NaN where there is no tile, and -1 where `diff` names one as missing. */
  values: Packed<"float32">;
  /** The first cell of each tile, or of a missing tile's hole. It lies outside the tensor if there is none. */
  cells: Packed<"uint32">;
}

interface CoreMessages {
  launch: Words;
  core: string;
  /** A printed line, or the type and the text of another, or the count of the lines that are left out here. */
  rows: (string | ["assert" | "fault", string] | number)[];
}

interface ReportTimeline {
  mhz: number;
  mhz_is_guess: boolean;
  /** Counts of intervals. */
  backwards: number;
  left_out: number;
  summary: PackedJson<IntervalSummary[]>;
  launches: PackedJson<{ name: Words; lanes: TimelineLane[] }[]>;
}

/** A row of the summary of `timeline`, in cycles. It counts every interval. */
interface IntervalSummary {
  source: Words;
  from: Words;
  to: Words;
  cores: Words;
  count: number;
  min: number;
  mean: number;
  max: number;
  slowest_core: string | null;
  /** `launch` is an index into `launches`, and `start` counts from its earliest time stamp. */
  longest: { launch: number; core: string | null; start: number; cycles: number };
}

/** Columns, with a row for each interval. */
interface TimelineLane {
  core: string;
  /** An index into `summary`, or minus the count of the intervals that are left out here. */
  kinds: number[];
  /** The cycles since the end of the interval before, or since the launch's earliest time stamp. */
  pauses: number[];
  cycles: number[];
}

/**
 * A *cell* is a flat index into `shape`, in C order. A *mask* has cell n in bit `n & 7` of byte `n >> 3`.
 * An *error* is a wrong value or, where nothing was compared, NaN or infinity.
 */
interface TensorData {
  /** The golden's shape, of any rank from 1. If `stacked`, the first axis counts the tiles, unless there is only one. */
  shape: number[];
  /** The length of a row, if only one axis is longer than 1. */
  wrapped_at: number | null;
  stacked: boolean;
  /** Whether tiles overlap, so that an axis in front of the golden's counts their layers. */
  layered: boolean;
  actual: TensorValues;
  /** Null if no value was compared, as in a checkpoint that is `unplaced`. Its type may differ from the actual one. */
  expected: TensorValues | null;
  /** A mask of all cells, complete even in an overview. Null if there is no error. */
  errors: Packed<"uint8"> | null;
  error_count: number;
  /** Cells. The first error and the first hole are those that the verdict names, and need not be the lowest. */
  first_error: number | null;
  first_hole: number | null;
  /** Where nothing was compared, it is the largest finite value. */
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
  /** In an overview: one finite raw value for each block, a mask of NaN and infinity, and the raw values of these. */
  rest: Record<"blocks" | "non_finite" | "its_bytes", Packed<"uint8">> | null;
}

/** Columns, with a row for each tile in the order dumped. */
interface TensorTiles {
  count: number;
  core_names: string[];
  /** An index into `core_names`. */
  core: Packed<"uint32">;
  loop: Packed<"uint32">;
  /** Null if all have the same. */
  desc: Packed<"uint32"> | null;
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
 * its own. That value is one cell's: a wrong one if the block has any, else the largest in size.
 */
interface TensorOverview {
  block: number;
  exact_start: Packed<"uint32">;
  exact_length: Packed<"uint32">;
  /** False if the errors were too many, so that only the earliest and the worst are exact. */
  all_errors_exact: boolean;
}
