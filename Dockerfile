FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /build/
COPY src /build/src
RUN pip install --no-cache-dir "/build[server,postgres,wiki]" && rm -r /build \
    && useradd --create-home engrain

USER engrain
# The model is fetched now, so that a container starts without the network.
RUN engrain --db :memory: remember "The model is in the image."

EXPOSE 19191
HEALTHCHECK CMD ["python", "-c", "import urllib.request as http; http.urlopen('http://127.0.0.1:19191/health')"]
ENTRYPOINT ["engrain"]
CMD ["serve", "--host", "0.0.0.0", "--port", "19191"]
