"""Records and calls, handed to Python while the program runs. The other half is `recorder/live*.c`."""
