package keeper

import (
	"errors"
	"os"
)

func createPipes(string) (ours, theirs pipes, err error) {
	var inputErr, outputErr error
	theirs.input, ours.input, inputErr = os.Pipe()
	ours.output, theirs.output, outputErr = os.Pipe()
	if err = errors.Join(inputErr, outputErr); err != nil {
		theirs.close()
	}
	return ours, theirs, err
}

func reopenPipes(string) (pipes, error) {
	return pipes{}, errors.New("on Windows a server's console ends with the keeper that started it")
}
