"""What each compiled function has to do. The tests hold the C to these, and they run where it was not built."""

from dumpview.numtext.reference.errors import error_figures as error_figures
from dumpview.numtext.reference.errors import error_sums as error_sums
from dumpview.numtext.reference.errors import most_steps as most_steps
from dumpview.numtext.reference.figures import count_bins as count_bins
from dumpview.numtext.reference.figures import count_patterns as count_patterns
from dumpview.numtext.reference.formatting import format_rows as format_rows
from dumpview.numtext.reference.parsing import find_tensors as find_tensors
from dumpview.numtext.reference.parsing import read_numbers as read_numbers
from dumpview.numtext.reference.walking import equal_stretches as equal_stretches
from dumpview.numtext.reference.walking import find_strings as find_strings
from dumpview.numtext.reference.walking import walk_records as walk_records
