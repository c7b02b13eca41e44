"""The ring files of CANN 9."""
