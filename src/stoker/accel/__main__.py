from stoker._accel.launcher import main

if __name__ == "__main__":
    main()
