"""The HTML, CSS and JavaScript of the report. `data.d.ts` describes the data that they are given."""
