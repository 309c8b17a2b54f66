@exit /b 0
