<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-cxrviewer-session">
    <comment>cxrviewer session</comment>
    <glob pattern="*.cxrsession"/>
  </mime-type>
</mime-info>
