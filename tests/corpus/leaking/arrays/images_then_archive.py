"""A loop keeps every resized image, and a shorter phase of other work follows it.

Verdict: growing
Kept by: thumbnails
"""

import hashlib

from PIL import Image, ImageFilter

photo = Image.effect_noise((640, 480), 40).convert("RGB")
thumbnails = []
for _ in range(100):
    sharp = photo.filter(ImageFilter.SHARPEN)
    thumbnails.append(sharp.resize((256, 192)))  # ALLOCATES
print(hashlib.sha256(photo.tobytes() * 20).hexdigest())
