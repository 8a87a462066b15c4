"""The training step on a device, beside a plain loop."""

import time

import torch

from bdx_train import Step


def steps_a_second(step, count, device):
    warm = min(count, 10)
    for number in range(warm):
        step(number)
    torch.get_device_module(device).synchronize()
    start = time.perf_counter()
    for number in range(count):
        step(warm + number)
    torch.get_device_module(device).synchronize()
    return count / (time.perf_counter() - start)


def plain_step(setup, count, device):
    """What a research script does: float32, eager, torch.optim, and DataLoaders over arrays in memory."""
    model, method = setup.copies(device)
    model.to(memory_format=torch.contiguous_format)
    sgd = setup.recipe.optimiser == "sgd"
    optimiser = torch.optim.SGD(model.parameters(), 1e-3, 0.9) if sgd else torch.optim.AdamW(model.parameters())
    loaders = []
    for domain in setup.task.training:
        data = torch.utils.data.TensorDataset(
            torch.tensor(domain.store.images(domain.indices)), torch.tensor(domain.labels)
        )
        sampler = torch.utils.data.RandomSampler(data, num_samples=setup.settings.batch * (count + 10))
        parallel = {"num_workers": 2, "pin_memory": True} if device.type == "cuda" else {}
        loaders.append(iter(torch.utils.data.DataLoader(data, setup.settings.batch, sampler=sampler, **parallel)))
    ramp = torch.ones((), device=device)

    def step(_):
        batches = [[tensor.to(device, non_blocking=True) for tensor in next(loader)] for loader in loaders]
        images = torch.cat([images for images, _ in batches])
        labels = batches[0][1]
        features = model.features(images)
        shown = Step(model, images, features, model.classify(features), labels, torch.zeros_like(labels), ramp, ramp)
        optimiser.zero_grad()
        sum(method.losses(shown).values()).backward()
        optimiser.step()

    return step


def speed(name, setup, count, device):
    plain = steps_a_second(plain_step(setup, count, device), count, device)
    trainer, streams = setup.start(device)
    ours = steps_a_second(lambda n: trainer.step(n, [next(s) for s in streams]), count, device)
    same = [next(s) for s in streams]
    unfed = steps_a_second(lambda n: trainer.step(n, same), count, device)
    _, pooled = setup.start(device, buffer_mb=48 * len(setup.task.training))
    streamed = steps_a_second(lambda n: trainer.step(n, [next(s) for s in pooled]), count, device)
    print(
        f"{name}: {ours:.1f} steps/s, plain loop {plain:.1f}, {ours / plain:.2f} times as fast (goal 3). "
        f"Time lost to data, against repeating one batch: {1 - ours / unfed:.1%} resident, "
        f"{1 - streamed / unfed:.1%} streamed (goal 2%)."
    )
