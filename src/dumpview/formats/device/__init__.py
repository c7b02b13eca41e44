"""The tagged records that a core writes, which workspaces and ring files share."""
