<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-millrace">
    <comment>Millrace pipeline</comment>
    <sub-class-of type="text/plain"/>
    <icon name="millrace"/>
    <glob pattern="*.millrace"/>
  </mime-type>
  <mime-type type="application/x-millrace-profile">
    <comment>Millrace profile</comment>
    <icon name="millrace"/>
    <glob pattern="*.millprof"/>
    <magic>
      <match type="string" offset="0" value="MILLRACE PROFILE\n"/>
      <match type="string" offset="0" value="MILLRACE CAPTURE\n"/>
    </magic>
  </mime-type>
</mime-info>
