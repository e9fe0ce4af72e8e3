name: Installers

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  debian:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # The oldest release that the package is for. The check makes namespaces and mounts, which takes privilege.
    container:
      image: python:3.14-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v7
      - name: Install the build's and the check's tools
        run: |
          apt-get update
          xargs apt-get install --yes --no-install-recommends debootstrap xdotool xvfb < packaging/debian/build-depends.txt
          pip install --editable . pytest pytest-qt
      - run: python packaging/build.py
      - run: python -m pytest packaging/checks
      - uses: actions/upload-artifact@v7
        with:
          name: debian
          path: dist/*.deb
          if-no-files-found: error

  windows:
    runs-on: windows-2022
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python packaging/build.py
      - name: Install it, and report on the sample film
        run: |
          $folder = "$env:RUNNER_TEMP\installed"
          Start-Process (Get-Item dist\*-setup.exe).FullName -ArgumentList "/VERYSILENT", "/CURRENTUSER", "/DIR=$folder" -Wait
          & "$folder\cxrviewer.exe" export resources\sample.dcm --as pdf --out "$env:RUNNER_TEMP\reports"
      - uses: actions/upload-artifact@v7
        with:
          name: windows
          path: dist/*-setup.exe
          if-no-files-found: error

  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python packaging/build.py
      - name: Mount it, and report on the sample film
        run: |
          hdiutil attach dist/*.dmg -mountpoint "$RUNNER_TEMP/image"
          "$RUNNER_TEMP/image/cxrviewer.app/Contents/MacOS/cxrviewer" export resources/sample.dcm --as pdf --out "$RUNNER_TEMP/reports"
      - uses: actions/upload-artifact@v7
        with:
          name: macos
          path: dist/*.dmg
          if-no-files-found: error
