"""Find where a checkpoint's tiles lie in a golden, by their values.

`survey` takes a quick look at whether they are in it at all, and `search` finds the tiles that are right. A wrong tile
cannot be found, so `holes` gives it the place that is left, and `suspects` moves the tiles that are right only for
another place. `padding` then says which cells count. `infer` takes these steps in turn.
"""
