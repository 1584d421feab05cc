FROM python:3.13-slim

# For story generation: --build-arg EXTRAS='[generation]'
ARG EXTRAS=""
COPY . /source
RUN pip install --no-cache-dir "/source${EXTRAS}" \
    && useradd --create-home evalsuite \
    && install -d -o evalsuite -m 700 /data

USER evalsuite
ENV EVALSUITE_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["evalsuite"]
CMD ["serve", "--host", "0.0.0.0"]
