// The usual causes in Chinese, by the English words of analysis/diff/causes.py and analysis/check/fault_causes.py.

/** @type {Record<string, string>} */
const CAUSES_IN_CHINESE = {
  "The last, shorter piece is usually handled with a wrong length or mask": "通常是最后一段较短的尾块用错了长度或 mask",
  "An offset or a length that depends on the core's index is usually wrong": "通常是某个随核号变化的偏移或长度有误",
  "Something that changes from loop to loop, such as an offset or a buffer, is usually wrong":
    "通常是每次循环都会变化的量有误，例如偏移或缓冲区",
  "Something that changes from one of these dumps to the next is usually wrong":
    "通常是这几次 dump 之间发生变化的量有误",
  "A row count or a repeat stride is usually wrong": "通常是行数或 repeat stride 有误",
  "A mask, a row length or the padding of rows is usually wrong": "通常是 mask、行长或行的填充有误",
  "A copy or a computation was usually skipped, or the dump came before it":
    "通常是漏掉了一次搬运或计算，或者 dump 发生在它之前",
  "An overflow, a division by zero or memory that was never set is the usual cause":
    "通常是溢出、除以零，或内存从未初始化",
  "A buffer usually still holds the value that it was filled with": "通常是缓冲区里仍是最初填充的值",
  "A scale is usually missing, wrong or applied twice": "通常是缩放系数遗漏、有误或乘了两次",
  "A bias or a zero point is usually missing, wrong or applied twice": "通常是偏置或零点遗漏、有误或加了两次",
  "This tile usually took another path, with a coarser type or a term left out":
    "通常是这个分块走了另一条分支，用了精度更低的类型或漏掉了一项",
  "An offset is usually wrong, or counted in bytes instead of elements": "通常是偏移有误，或按字节而不是按元素计数",
  "Rows and columns were usually swapped, by a transpose flag or by the strides":
    "通常是转置标志或 stride 把行和列弄反了",
  "A conversion between ND and a fractal order is usually missing": "通常是缺少 ND 与分形格式之间的转换",
  "A missing wait, or the wrong half of a double buffer, is the usual cause":
    "通常是缺少同步等待，或用错了 double buffer 的另一半",
  "A wrong offset or stride is the usual cause": "通常是偏移或 stride 有误",
  "L0C or a sum was usually not cleared": "通常是 L0C 或累加和没有清零",
  "The cast's rounding mode is the usual cause": "通常是 Cast 的舍入模式不对",
  "An intermediate result in too narrow a type, such as float16, is the usual cause":
    "通常是中间结果用了范围太小的类型，例如 float16",
  "The values were usually copied out before the last steps were done: a wait is missing, or a step was skipped":
    "通常是最后几步还没算完就把数据搬了出去：缺少同步等待，或漏掉了某一步",
  "A buffer with padded rows was usually copied as one piece, or a packed one was read as if it were padded":
    "通常是把带行填充的缓冲区整块搬运了，或把紧凑排布的缓冲区当作带填充的来读",
  "A length or a stride is usually counted in blocks where elements were meant, or the reverse":
    "通常是长度或 stride 本该按元素计数却按 block 计数，或者相反",
  "DataCopy moves whole blocks of 32 bytes, so such parts usually overwrite each other or lose their ends":
    "DataCopy 按 32 字节的整块搬运，因此这样的分段通常会相互覆盖或丢掉末尾",
  "A copy usually did not reach these places: it was skipped, or its length or offset is wrong":
    "通常是搬运没有写到这些位置：搬运被漏掉，或其长度、偏移有误",
  "A weight with one value for each column is usually missing, wrong or applied twice":
    "通常是每列一个值的权重遗漏、有误或乘了两次",
  "A bias with one value for each column is usually missing, wrong or applied twice":
    "通常是每列一个值的偏置遗漏、有误或加了两次",
  "A scale with one value for each row, such as a sum or a deviation, is usually missing or wrong":
    "通常是每行一个值的缩放系数（例如总和或标准差）遗漏或有误",
  "A term with one value for each row, such as a mean or a maximum, is usually missing or wrong":
    "通常是每行一个值的项（例如均值或最大值）遗漏或有误",
  "an assert failed, or the core waited in vain: for a flag that is never set, an empty queue, or a core that crashed":
    "assert 失败，或该核一直空等：等一个从未置位的 flag、一个空队列，或一个已崩溃的核",
  "a copy reaches outside its GM buffer. Check this block's offset, the length of the last tile, and the size that the host allocated":
    "搬运超出了 GM 缓冲区。请检查该 block 的偏移、尾块的长度，以及 host 侧分配的大小",
  "an offset into a LocalTensor is no multiple of 32 bytes. For an odd length, use DataCopyPad":
    "LocalTensor 的偏移不是 32 字节的整数倍。长度不对齐时请用 DataCopyPad",
  "a matrix tile does not fit its L0 buffer. Check m, n and k against the buffer's size":
    "矩阵分块放不进 L0 缓冲区。请对照缓冲区大小检查 m、n、k",
  "a copy runs past the end of an on-chip buffer. Compare its length and strides with the size given to InitBuffer":
    "搬运越过了片上缓冲区的末尾。请把它的长度和 stride 与传给 InitBuffer 的大小对照",
  "a vector instruction runs past the end of UB. Check its count or repeats, its strides, and any offset into a LocalTensor":
    "矢量指令越过了 UB 的末尾。请检查它的元素个数或 repeat 次数、stride，以及 LocalTensor 的偏移",
  "the kernel was built for another chip, or a stray write has damaged its code or stack":
    "kernel 是为另一款芯片编译的，或越界写破坏了它的代码或栈",
  "a vector instruction was given no elements. Look for a count or mask of 0, often in the last tile":
    "矢量指令没有任何元素可处理。请查找为 0 的 count 或 mask，常见于尾块",
  "the assert's condition is false": "assert 的条件不成立",
  "an argument is outside the range that the call takes, often only in the last tile":
    "某个参数超出了该接口允许的范围，往往只出现在尾块",
  "a pointer or an index is outside its buffer. Check GM offsets and what the host allocated":
    "指针或下标超出了缓冲区。请检查 GM 偏移和 host 侧分配的大小",
  "an integer is divided by zero, often a field of the tiling that was never set":
    "整数除以零，除数往往是未赋值的 tiling 字段",
  "the memory was never allocated, or is used after FreeTensor": "这块内存从未分配，或在 FreeTensor 之后仍被使用",
  "memory is read that nothing has written. That is harmless if the result is padding":
    "读取了从未写入的内存。如果结果只是填充，则无妨",
  "data is overwritten that nothing has read. That is harmless if it was scratch":
    "覆盖了从未被读取的数据。如果只是临时数据，则无妨",
  "the access is longer than its tensor. Compare its count with InitBuffer's size":
    "访问长度超过了 tensor。请把元素个数与 InitBuffer 的大小对照",
  "two pipes use the same memory in no fixed order. Pass it through a queue, or add a flag or a barrier":
    "两条流水以不确定的顺序使用同一块内存。请通过队列传递，或加上 flag 或 barrier",
  "a SetFlag and its WaitFlag do not pair up on every path, or an event id is used again too early":
    "SetFlag 与 WaitFlag 没有在每条路径上配对，或 event id 被过早复用",
  "a buffer or a pool is used before InitBuffer or InitBufPool":
    "在 InitBuffer 或 InitBufPool 之前就使用了缓冲区或内存池",
  "the queue's position does not suit this operation": "队列的位置不适用于该操作",
  "the queue's calls are out of order: AllocTensor, EnQue, DeQue, then FreeTensor":
    "队列的调用顺序不对：应依次为 AllocTensor、EnQue、DeQue、FreeTensor",
  "the tensor's memory is not valid. Check where it was allocated, and whether it was freed":
    "tensor 的内存无效。请检查它在哪里分配，以及是否已被释放",
  "an AllocTensor has no FreeTensor": "某次 AllocTensor 没有对应的 FreeTensor",
  "a tensor is freed twice": "同一个 tensor 被释放了两次",
  "the access leaves its buffer. Check this block's offset and the last tile's length":
    "访问超出了缓冲区。请检查该 block 的偏移和尾块的长度",
  "memory is read before anything has written it, as when a copy is shorter than the tile":
    "内存在写入之前就被读取，例如搬运的长度小于分块",
  "the address was never allocated, or is freed twice": "该地址从未分配，或被释放了两次",
  "the host allocates device memory and never frees it": "host 侧分配了 device 内存却从未释放",
  "several cores write the same GM. Check that each block has its own offset and length":
    "多个核写入同一块 GM。请检查每个 block 是否有各自的偏移和长度",
  "more is allocated than the kernel uses, or a part of the data is never processed":
    "分配的内存多于 kernel 用到的，或有一部分数据从未被处理",
  "The core's own report is not in this log; look for `core id is` in plog, under ~/ascend/log":
    "该核自己的报错不在这份日志里；请在 ~/ascend/log 下的 plog 中查找 `core id is`",
};
