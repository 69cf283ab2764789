"""Trains a small network in JAX."""

import os

import jax
import jax.numpy as jnp


def loss(weights, x):
    return jnp.mean((jnp.tanh(jnp.tanh(x @ weights[0]) @ weights[1]) @ weights[2] - jnp.sin(x)) ** 2)


@jax.jit
def descend(weights, key):
    key, drawn = jax.random.split(key)
    value, slopes = jax.value_and_grad(loss)(weights, jax.random.normal(drawn, (128, 256)))
    return [one - 0.1 * slope for one, slope in zip(weights, slopes, strict=True)], key, value


key = jax.random.key(0)
weights = [jax.random.normal(one, (256, 256)) / 16 for one in jax.random.split(key, 3)]
for step in range(int(os.environ["STEPS"])):
    weights, key, value = descend(weights, key)
    if step % 50 == 49:
        print(step, float(value).hex())
