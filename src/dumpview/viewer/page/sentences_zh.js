// Chinese for the analysis's commonest sentences. Any other stays in English, as the terminal prints it.

/** @type {[english: RegExp, chinese: string][]} */
const CLAUSES_IN_CHINESE = [
  [/^only the tail: the last (\S+) (?:values?|elements?) of each tile$/, "仅在尾部：每个分块的最后 $1 个值"],
  [/^only the tail: the last (\S+) (?:values?|elements?)$/, "仅在尾部：最后 $1 个值"],
  [/^only the tail: the last (\S+) of (\S+) values$/, "仅在尾部：$2 个值中的最后 $1 个"],
  [/^only the tail: (.+)$/, "仅在尾部：$1"],
  [/^only on (.+)$/, "仅出现在 $1"],
  [/^only in loops? (.+)$/, "仅出现在循环 $1"],
  [/^only at descs? (.+)$/, "仅出现在 desc $1"],
  [/^only in rows? (.+) of (?:each|the) tile$/, "仅出现在分块的第 $1 行"],
  [/^only in columns? (.+) of (?:each|the) tile$/, "仅出现在分块的第 $1 列"],
  [/^only in rows? (.+) of the golden$/, "仅出现在 golden 的第 $1 行"],
  [/^only in columns? (.+) of the golden$/, "仅出现在 golden 的第 $1 列"],
  [/^only in rows? ([\d., ]+)$/, "仅出现在第 $1 行"],
  [/^only in columns? ([\d., ]+)$/, "仅出现在第 $1 列"],
  [/^the wrong values are zero, as if never written$/, "错误值均为零，像是从未写入"],
  [/^the wrong values are zero, where small ones are expected$/, "错误值均为零，而期望值是很小的数"],
  [/^the wrong values are NaN or infinite$/, "错误值为 NaN 或无穷大"],
  [/^the wrong values are all (\S+)$/, "错误值全是 $1"],
  [/^the wrong values are infinite or at the limit of (\S+)$/, "错误值为无穷大或 $1 的极限值"],
  [/^the expected ones lie beyond it$/, "期望值超出了该范围"],
  [/^the wrong values are one step off, always toward zero$/, "错误值都只差一个最小单位，且总是偏向零"],
  [/^the wrong values are one step off, always away from zero$/, "错误值都只差一个最小单位，且总是远离零"],
  [/^the wrong values are one step off, always (.+)$/, "错误值都只差一个最小单位，方向总是 $1"],
  [/^the wrong values are about (\S+) times the expected ones$/, "错误值约为期望值的 $1 倍"],
  [/^the wrong values are (\S+) times the expected ones$/, "错误值是期望值的 $1 倍"],
  [/^the wrong values are off by a constant (\S+)$/, "错误值都偏了常数 $1"],
  [/^the wrong values are off by about (\S+)$/, "错误值偏了约 $1"],
  [/^the wrong values are far further off than .+$/, "错误值的偏差远大于该检查点的其余部分"],
  [/^the wrong values are those of the core's previous tile$/, "错误值正是该核上一个分块的值"],
  [/^the wrong values are the right ones plus the core's previous tile$/, "错误值等于正确值加上该核的上一个分块"],
  [/^shifted: each wrong value is the one that belongs (\S+) places? earlier$/, "错位：每个错误值本应在前 $1 个位置"],
  [/^shifted: each wrong value is the one that belongs (\S+) places? later$/, "错位：每个错误值本应在后 $1 个位置"],
  [/^the first wrong tile holds values that belong at (.+) in the golden$/, "首个错误分块里的值本应位于 golden 的 $1"],
  [/^(?:each|the) (?:tensor|whole) is the transpose of the expected (\S+) matrix$/, "结果是期望的 $1 矩阵的转置"],
  [/^(?:each|the) (?:tensor|whole) is a (\S+) matrix in (\S+) order$/, "结果是按 $2 格式排列的 $1 矩阵"],
  [/^the expected values are a (\S+) matrix in (\S+) order$/, "期望值是按 $2 格式排列的 $1 矩阵"],
  [
    /^every byte of the wrong values is (\S+), a fill, as if they were never written$/,
    "错误值的每个字节都是填充值 $1，像是从未写入",
  ],
  [/^rows of (\S+) values were written (\S+) places apart$/, "每行 $1 个值，却按 $2 的行距写入"],
  [/^rows of (\S+) values were read (\S+) places apart$/, "每行 $1 个值，却按 $2 的行距读取"],
  [/^the values are one in every (\S+) of the expected ones$/, "结果是从期望值中每 $1 个取一个"],
  [/^the expected values are spread out, (\S+) places apart$/, "期望值被分散开，每 $1 个位置放一个"],
  [
    /^only within 32 bytes of the ends of parts of (\S+) values \((\S+) bytes, no multiple of 32\)$/,
    "仅出现在各分段两端的 32 字节内，每段 $1 个值（$2 字节，不是 32 的整数倍）",
  ],
  [
    /^each column is off by its own factor, in rows of (\S+): (.+) from column (\S+) on$/,
    "每列各差一个倍数（每行 $1 个值）：从第 $3 列起为 $2",
  ],
  [
    /^each column is off by its own amount, in rows of (\S+): (.+) from column (\S+) on$/,
    "每列各差一个常数（每行 $1 个值）：从第 $3 列起为 $2",
  ],
  [
    /^each row of (\S+) is off by its own factor: (.+) from row (\S+) on$/,
    "每行（$1 个值）各差一个倍数：从第 $3 行起为 $2",
  ],
  [
    /^each row of (\S+) is off by its own amount: (.+) from row (\S+) on$/,
    "每行（$1 个值）各差一个常数：从第 $3 行起为 $2",
  ],
  [/^(--shape .+) undoes it$/, "用 $1 可以还原"],
  [
    /^the values do not say where its tiles lie, so they are laid in the usual order$/,
    "无法根据数值确定分块的位置，因此按通常的顺序排布",
  ],
  [/^(\S+) tiles? placed in the holes, and not by values$/, "$1 个分块是根据空缺定位的，而不是根据数值"],
  [/^first wrong at (.+)$/, "最早在 $1 出错"],
  [/^(.+) (?:is|are) wrong only in the tiles fed by it$/, "$1 只在以它为输入的分块中出错"],
  [/^(.+) (?:is|are) also wrong in tiles that it did not feed$/, "$1 在与它无关的分块中也有错"],
  [/^all values are zero(.*)$/, "所有值均为零$1"],
  [/^(\S+) at element (\d+)(.*) \((\S+) of (\S+)\)$/, "第 $2 号元素$3：$1（$5 个值中有 $4 个）"],
  [/^(?:the (kernel)|(.+)) crashed on the device: (.+)$/, "$1$2 在 device 上崩溃：$3"],
  [/^(?:the (kernel)|(.+)) aborted in CPU mode: (.+)$/, "$1$2 在 CPU 模式下异常终止：$3"],
  [/^(\S+) last dumped (.+), loop (\d+)$/, "$1 最后 dump 的是 $2，循环 $3"],
  [/^last clean: (.+)$/, "最后一个正常的检查点：$1"],
  [/^no checkpoint comes before it$/, "它之前没有检查点"],
  [/^also in (\S+) later tensors?$/, "其后 $1 个 tensor 中也有"],
  [
    /^that (.+) comes before (.+) is a guess from the order of the golden's keys: no dump records the order between cube and vector cores\. The order of a labels file settles it$/,
    "$1 先于 $2 是根据 golden 中键的顺序推测的：dump 不记录 Cube 核与 Vector 核之间的先后。可用 labels 文件中的顺序来确定",
  ],
];

/** @param {string} clause */
function clauseInChinese(clause) {
  const inSome = "in some tiles, ";
  if (clause.startsWith(inSome)) return `在部分分块中，${plainClauseInChinese(clause.slice(inSome.length))}`;
  return plainClauseInChinese(clause);
}

/** @param {string} clause */
function plainClauseInChinese(clause) {
  for (const [english, chinese] of CLAUSES_IN_CHINESE) {
    if (english.test(clause)) return clause.replace(english, chinese);
  }
  return clause;
}

/** @param {string} line */
function lineInChinese(line) {
  const cause = line.replace(/^Usual cause: /, "").replace(/\.$/, "");
  if (Object.hasOwn(CAUSES_IN_CHINESE, cause)) {
    return `${line.startsWith("Usual cause: ") ? "常见原因：" : ""}${CAUSES_IN_CHINESE[cause]}。`;
  }
  const chinese = line.split("; ").map(clauseInChinese);
  return chinese.join("; ") === line ? line : chinese.join("；");
}

/** A sentence of the analysis, in the reader's language if it is known. @param {string | null} english */
function translated(english) {
  if (!english || pageLanguage() === "en") return english ?? "";
  return english.split("\n").map(lineInChinese).join("\n");
}
