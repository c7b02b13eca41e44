"""The report as one HTML file. `viewer/data.d.ts` describes its data."""
