"""What `task=version_space` found: how far the models that fit a release disagree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from vsexplore.report.folder import RunFolder
from vsexplore.report.storage import write_run

TASK, PAGE = "version_space", "version_space.html"


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    """`multiplicity`, and `slice` if there are two columns to draw."""

    def save_into(self, folder: RunFolder, model_files: Mapping[str, bytes]) -> None:
        from vsexplore.report.figures.slices import levels_figure
        from vsexplore.report.figures.style import png
        from vsexplore.report.rendering import render

        figures = {}
        if "slice" in self.tables:
            labels = self.summary["slice"]["labels"]
            figures["slice"] = png(levels_figure(self.tables["slice"], labels))
        page = render(PAGE, figures, summary=self.summary, levels=self.tables["multiplicity"])
        images = {f"{name}.png": image for name, image in figures.items()}
        write_run(folder, self.summary, self.tables, {PAGE: page, **images, **model_files})

    @property
    def _frames(self) -> dict[str, pd.DataFrame]:
        return self.tables

    def __repr__(self) -> str:
        lines = [f"The {self.summary['model']['assumed_class']} that fit the examples:"]
        for level in self.tables["multiplicity"].itertuples():
            lines.append(
                f"  {level.omitted_pct:g}% withheld, {level.n_released:,} rows: ambiguity "
                f"{level.ambiguity:.1%}, discrepancy {level.discrepancy:.1%}, over "
                f"{level.n_draws:,} draws. {level.problem}".rstrip()
            )
        return "\n".join(lines)
