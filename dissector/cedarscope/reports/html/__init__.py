"""The report as one self-contained page. `recorder` gathers what it needs during the analysis, and `page` draws it."""
