FROM python:3.13-slim

RUN useradd --create-home --uid 1000 user
USER user
WORKDIR /home/user/app
ENV PATH=/home/user/venv/bin:$PATH

COPY --chown=user requirements.txt .
RUN python -m venv /home/user/venv && pip install --no-cache-dir -r requirements.txt
COPY --chown=user . .

# A Space shows the app in a frame of another site, where uploads need a partitioned cookie.
# It needs HTTPS or localhost: for plain HTTP, set these to lax and false.
ENV STREAMLIT_SERVER_XSRF_COOKIE_SAME_SITE=none \
    STREAMLIT_SERVER_XSRF_COOKIE_PARTITIONED=true

EXPOSE 8501
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8501/_stcore/health', timeout=5)"]
CMD ["streamlit", "run", "Home.py", "--server.address=0.0.0.0", "--server.port=8501", "--server.headless=true"]
