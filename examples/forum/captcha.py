"""Makes a captcha's text and its picture."""
import io
import random
import secrets

from PIL import Image, ImageDraw, ImageFont

ALPHABET = "ACDEFHJKMNPRTVWXY34679"  # without those that look alike
CELL, HEIGHT = 36, 56


def new_text() -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(5))


def draw(text: str) -> bytes:
    width = CELL * (len(text) + 1)
    picture = Image.new("RGB", (width, HEIGHT), "#eef3f1")
    font = ImageFont.truetype("DejaVuSans-Bold.ttf", 32)
    for place, letter in enumerate(text):
        mask = Image.new("L", (HEIGHT, HEIGHT))
        ImageDraw.Draw(mask).text((HEIGHT / 2, HEIGHT / 2), letter, 255, font, anchor="mm")
        corner = (8 + place * CELL, random.randint(-6, 6))
        picture.paste(_ink(), corner, mask.rotate(random.uniform(-25, 25), Image.BICUBIC))
    for _ in range(3):
        points = [(x, random.randrange(HEIGHT)) for x in range(0, width + 1, 2 * CELL)]
        ImageDraw.Draw(picture).line(points, _ink())
    png = io.BytesIO()
    picture.save(png, "PNG")
    return png.getvalue()


def _ink() -> tuple[int, int, int]:
    return random.randrange(120), random.randrange(120), random.randrange(160)
