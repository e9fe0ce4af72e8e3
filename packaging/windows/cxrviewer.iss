; Inno Setup 6. installers.py defines Version and Frozen.
#define Window "{app}\cxrviewer-window.exe"

[Setup]
AppName=cxrviewer
AppVersion={#Version}
DefaultDirName={autopf}\cxrviewer
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
SolidCompression=yes
UninstallDisplayIcon={#Window}

[InstallDelete]
; An older version's libraries must not be loaded by this one.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Frozen}\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\cxrviewer"; Filename: "{#Window}"

[Registry]
Root: HKA; Subkey: "Software\Classes\.dcm\OpenWithProgids"; ValueType: string; ValueName: "cxrviewer.dicom"; ValueData: ""; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\.cxrsession"; ValueType: string; ValueData: "cxrviewer.session"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\cxrviewer.session"; ValueType: string; ValueData: "cxrviewer session"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\cxrviewer.session\shell\open\command"; ValueType: string; ValueData: """{#Window}"" ""%1"""
Root: HKA; Subkey: "Software\Classes\cxrviewer.dicom"; ValueType: string; ValueData: "DICOM image"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\cxrviewer.dicom\DefaultIcon"; ValueType: string; ValueData: "{#Window},0"
Root: HKA; Subkey: "Software\Classes\cxrviewer.dicom\shell\open\command"; ValueType: string; ValueData: """{#Window}"" ""%1"""
