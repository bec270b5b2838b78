"""PyTorch's kernels on tensors that end in the middle of a vector."""

import torch
from torch.nn import functional

torch.manual_seed(0)
for dtype in (torch.float32, torch.float64, torch.bfloat16, torch.float16):
    for side in (128, 131, 144):
        a = torch.rand(3, side, side + 1).to(dtype).requires_grad_()
        square = a @ a.transpose(1, 2)
        weight = torch.rand(7, 3, 3, 3).to(dtype)
        results = [
            square.softmax(-1),
            functional.conv2d(a[None], weight),
            functional.conv2d(a[None].contiguous(memory_format=torch.channels_last), weight),
            functional.max_pool2d(a, 3),
            functional.layer_norm(a, [side + 1]),
            functional.gelu(a).cumsum(1).sort().values,
            functional.scaled_dot_product_attention(a[None], a[None], a[None]),
            functional.interpolate(a[None], scale_factor=1.5, mode="bilinear"),
        ]
        sum(result.float().mean() for result in results).backward()
        if dtype in (torch.float32, torch.float64):
            torch.linalg.svd(square)
            torch.linalg.inv(square + torch.eye(side))
            torch.fft.rfft2(a)
print("done")
