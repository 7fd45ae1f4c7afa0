"""Draws the ratios as an SVG bar chart."""

from html import escape

LEFT, UNIT, STEP, LONGEST = 250, 220, 22, 2.0


def draw(bars: list[tuple[str, str, float]]) -> str:
    """Each bar is the work, the best peer, and our ratio to it."""
    height = STEP * (len(bars) + 2)
    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="900" height="{height}"'
            ' font-family="sans-serif" font-size="13">'
        ),
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="16">Time against the best peer (the line). Shorter is faster.</text>',
        f'<path d="M{LEFT + UNIT} {STEP + 4}V{height - 8}" stroke="#888"/>',
    ]
    for index, (work, peer, ratio) in enumerate(bars):
        top = STEP * (index + 1) + 8
        width = round(min(ratio, LONGEST) * UNIT)
        colour = "#c9772b" if ratio > 1 else "#3572a5"
        label = round(LEFT + max(width, UNIT) + 8)
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 12}" text-anchor="end">{escape(work)}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{width}" height="15" fill="{colour}"/>',
            f'<text x="{label}" y="{top + 12}">{ratio:.2f}× {escape(peer)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
