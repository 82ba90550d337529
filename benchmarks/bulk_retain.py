"""The rate of a bulk retain into a new file, with and without vectors, against the embedder's own rate."""

from pathlib import Path
from tempfile import TemporaryDirectory

from common import messages, parser, report, retain, seconds

from engrain import Memory
from engrain.models.onnx import OnnxEmbedder


def main() -> None:
    options = parser(__doc__, messages=2000).parse_args()
    *stored, spare = messages(options.data, options.messages + 1)
    embedder = OnnxEmbedder()
    with TemporaryDirectory() as folder:

        def rate(name: str, *, embed: bool) -> float:
            with Memory(Path(folder) / name, embedder=embedder) as memory:
                retain(memory.scoped("warming up"), [spare])
                return len(stored) / seconds(retain, memory, stored, embed=embed)

        # This one is first, so that it gains nothing from words that the others have left in caches.
        without = rate("words.db", embed=False)
        alone = len(stored) / seconds(embedder.embed, [message["content"] for message in stored])
        with_vectors = rate("vectors.db", embed=True)
    report("retain / embedder", with_vectors / alone, least=0.25, note=f"{with_vectors:.0f} / {alone:.0f} a second")
    report("retain with embed=False / embedder", without / alone, least=0.25, note=f"{without:.0f} a second")


if __name__ == "__main__":
    main()
