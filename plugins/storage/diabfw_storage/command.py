"""`diabfw cache`."""

import click

from diabfw import hookimpl


@click.group()
def cache() -> None:
    """Show or clear the cache of fitted folds."""


@cache.command()
def show() -> None:
    """Print the cache's folder, size and limit."""
    from diabfw_storage.cache import cache_folder, cache_limit, cached_files

    sizes = [size for _, size, _ in cached_files()]
    used = f"{sum(sizes) / 1e6:,.1f} of {cache_limit() / 1e6:,.0f} MB"
    click.echo(f"{cache_folder()}: {len(sizes):,} files, {used}")


@cache.command()
def clear() -> None:
    """Delete every fitted fold and compiled network. Downloaded tables stay."""
    from diabfw_storage.cache import cache_folder, clear_cache

    clear_cache()
    click.echo(f"Cleared {cache_folder()}")


@hookimpl
def diabfw_command() -> click.Command:
    return cache
