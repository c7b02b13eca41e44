"""msprof captures: `formats` reads their files, `analysis` joins them, `render` writes the vendor's results."""
