"""Making clips with FFmpeg."""

import subprocess


def ffmpeg(folder, *commands):
    for arguments in commands:
        command = ["ffmpeg", "-nostdin", "-y", "-v", "error", *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
