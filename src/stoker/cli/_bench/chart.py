"""Draws the rates as bars, in a group for each workload."""

from PIL import Image, ImageDraw, ImageFont

from stoker.cli._bench.plan import RUNNERS
from stoker.cli._bench.report import Document, describe_conditions

_WIDTH, _MARGIN, _BARS_START, _LONGEST_BAR = 1400, 40, 300, 840
_HEADING, _GROUP_HEADING, _ROW = 110, 64, 52
_INK, _FAINT_INK = "#1c1c20", "#66666e"
# For later epochs and for the first.
_OURS, _THEIRS = ("#e0561f", "#f4b79d"), ("#66788a", "#bfc8d1")


def draw_chart(document: Document) -> Image.Image:
    rows = document["results"]
    workloads = list(dict.fromkeys(row["workload"] for row in rows))
    height = _HEADING + _GROUP_HEADING * len(workloads) + _ROW * len(rows) + _MARGIN
    picture = Image.new("RGB", (_WIDTH, height), "white")
    draw = ImageDraw.Draw(picture)

    def write(x: float, y: float, text: str, size: int, colour: str = _INK) -> None:
        draw.text((x, y), text, colour, ImageFont.load_default(size), "lm")

    write(_MARGIN, 48, "Images a second, in later epochs and in the first", 32)
    write(_MARGIN, 90, describe_conditions(document), 19, _FAINT_INK)
    y = _HEADING
    for workload in workloads:
        write(_MARGIN, y + 38, workload, 26)
        y += _GROUP_HEADING
        group = [row for row in rows if row["workload"] == workload]
        rates = [(row["images_per_second"], row["first_epoch_images_per_second"]) for row in group]
        scale = _LONGEST_BAR / max(map(max, rates))
        for row, (later, first) in zip(group, rates, strict=True):
            runner = RUNNERS[row["library"]]
            strong, pale = _THEIRS if runner.is_peer else _OURS
            write(_MARGIN + 16, y + 20, runner.title, 21)
            draw.rectangle((_BARS_START, y, _BARS_START + later * scale, y + 25), strong)
            draw.rectangle((_BARS_START, y + 28, _BARS_START + first * scale, y + 40), pale)
            ratio = None if runner.is_peer else row["against_best_peer"]
            label = f"{later:,.0f}" + (f"  ({ratio:.1f}x the best peer)" if ratio else "")
            write(_BARS_START + later * scale + 10, y + 12, label, 19)
            write(_BARS_START + first * scale + 10, y + 35, f"{first:,.0f} in the first", 14, _FAINT_INK)
            y += _ROW
    return picture
